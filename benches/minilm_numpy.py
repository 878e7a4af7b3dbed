"""all-MiniLM-L6-v2 in NumPy, in f32: minilm_numpy.py model.safetensors tokens.npy states.npy"""

import sys
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

Floats: TypeAlias = NDArray[np.float32]

LAYERS, HEADS = 6, 12
WEIGHTS = load_file(sys.argv[1])


def erf(x: Floats) -> Floats:
    """Formula 7.1.26 of Abramowitz and Stegun, which is within 1.5e-7. NumPy has none of its own."""
    t = 1 / (1 + 0.3275911 * np.abs(x))
    series = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))))
    return np.copysign(1 - series * np.exp(-x * x), x)


def dense(x: Floats, name: str) -> Floats:
    return x @ WEIGHTS[f"{name}.weight"].T + WEIGHTS[f"{name}.bias"]


def normalise(x: Floats, name: str) -> Floats:
    scaled = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-12)
    return scaled * WEIGHTS[f"{name}.LayerNorm.weight"] + WEIGHTS[f"{name}.LayerNorm.bias"]


def attend(x: Floats, name: str) -> Floats:
    q, k, v = (dense(x, f"{name}.{each}").reshape(len(x), HEADS, -1).swapaxes(0, 1) for each in ("query", "key", "value"))
    scores = q @ k.swapaxes(1, 2) * q.shape[-1] ** -0.5
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return (weights / weights.sum(-1, keepdims=True) @ v).swapaxes(0, 1).reshape(x.shape)


def layer(x: Floats, name: str) -> Floats:
    heard = dense(attend(x, f"{name}.attention.self"), f"{name}.attention.output.dense")
    y = normalise(x + heard, f"{name}.attention.output")
    hidden = dense(y, f"{name}.intermediate.dense")
    return normalise(y + dense(hidden * (1 + erf(hidden * 0.5**0.5)) / 2, f"{name}.output.dense"), f"{name}.output")


def main() -> None:
    tokens = np.load(sys.argv[2])
    words, places, kinds = (WEIGHTS[f"embeddings.{each}_embeddings.weight"] for each in ("word", "position", "token_type"))
    x = normalise(words[tokens] + places[: len(tokens)] + kinds[0], "embeddings")
    for number in range(LAYERS):
        x = layer(x, f"encoder.layer.{number}")
    np.save(sys.argv[3], x)


if __name__ == "__main__":
    main()
