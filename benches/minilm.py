#!/usr/bin/env python3
"""Runs all-MiniLM-L6-v2 in examples/transformer.tile and in NumPy, and compares their values and times.

It needs numpy, safetensors and huggingface_hub. The exit status is 1 if a value is too far off, or two engines differ.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download

HERE = Path(__file__).resolve().parent
MODEL = "sentence-transformers/all-MiniLM-L6-v2"
TOLERANCES = {"f32": 1e-4, "f16": 2e-2}
# BERT's marks for the start and the end of a text, and the ids of its whole words.
START, END, WORDS = 101, 102, (1996, 29612)


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tile")
    parser.add_argument("--tokens", type=int, default=128, help="the length of the text (128)")
    parser.add_argument("--runs", type=int, default=5, help="timed runs of each whole process (5)")
    parser.add_argument("--engines", nargs="*", default=[], help="other engines, which must give the same bits")
    args = parser.parse_args()

    weights, is_sound = hf_hub_download(MODEL, "model.safetensors"), True
    with tempfile.TemporaryDirectory() as scratch:
        tokens, expected, found = (f"{scratch}/{name}.npy" for name in ("tokens", "expected", "found"))
        np.save(tokens, [START, *np.random.default_rng(0).integers(*WORDS, args.tokens - 2), END])
        peer = [sys.executable, str(HERE / "minilm_numpy.py"), weights, tokens, expected]
        seconds(peer)
        for dtype, tolerance in TOLERANCES.items():
            tile = [args.tile, "run", str(HERE.parent / "examples/transformer.tile")]
            for setting in (f"weights={weights}", f"T={dtype}", f"tokens={tokens}", f"output={found}"):
                tile += ["-D", setting]
            seconds(tile)
            states = np.load(found)
            error = np.abs(states - np.load(expected)).max()
            print(f"{dtype}: the worst of {states.size} values is off by {error:.1e}, and may be by {tolerance:.0e}")
            is_sound &= bool(error <= tolerance)
            for engine in args.engines:
                seconds([*tile, "--engine", engine])
                agrees = np.load(found).tobytes() == states.tobytes()
                print(f"  --engine {engine} gives {'the same' if agrees else 'OTHER'} bits")
                is_sound &= agrees
            if times := [(seconds(tile), seconds(peer)) for _ in range(args.runs)]:
                own, theirs = map(statistics.median, zip(*times))
                print(f"  {own:.2f} s, and NumPy in f32 {theirs:.2f} s: {own / theirs:.1f} times as long")
    sys.exit(0 if is_sound else 1)


if __name__ == "__main__":
    main()
