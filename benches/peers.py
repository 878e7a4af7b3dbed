"""The NumPy and numba peers of the .tile workloads: peers.py numpy|numba NAME param=value..."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

# What numba compiles mixes NumPy's scalars with arrays more freely than their stubs allow.
Array = Any
Shape = int | tuple[int, int]

f16, f32, u64 = np.float16, np.float32, np.uint64

if sys.argv[1:2] == ["numba"]:
    from numba import get_num_threads, njit, prange
else:  # NumPy's time must not include importing numba.

    def njit(**_options: Any) -> Any:  # type: ignore[no-redef]
        return lambda function: function


def splitmix(seed: int, k: Any) -> Any:
    """Output k of SplitMix64, for one u64 or an array of them."""
    z = u64(seed) + (k + u64(1)) * u64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> u64(27))) * u64(0x94D049BB133111EB)
    return z ^ (z >> u64(31))


# NumPy


def generate(dtype: Any, n: int, seed: int, convert: Callable[[Array], Array]) -> Array:
    """convert(z) for the first n outputs, in pieces that stay in the cache."""
    x = np.empty(n, dtype)
    for start in range(0, n, 8192):
        x[start : start + 8192] = convert(splitmix(seed, np.arange(start, min(start + 8192, n), dtype=u64)))
    return x


def random(n: int, seed: int, dtype: Any = f32) -> Array:
    bits = 11 if dtype is f16 else 24
    return generate(dtype, n, seed, lambda z: (z >> u64(64 - bits)).astype(np.int32).astype(f32) * f32(2.0**-bits))


def random_int(n: int, start: int, end: int, seed: int) -> Array:
    return generate(np.intp, n, seed, lambda z: start + (z % u64(end - start)).astype(np.intp))


def sum_of_squares(x: Array) -> float:
    return float(np.square(x).sum(dtype=np.float64))


def numpy_matmul(n: int) -> float:
    return float((random(n * n, 1).reshape(n, n) @ random(n * n, 2).reshape(n, n)).sum(dtype=np.float64))


def numpy_stencil(n: int, rounds: int) -> float:
    a = np.pad(random(n * n, 1).reshape(n, n) - f32(0.5), 1)
    b = np.zeros_like(a)
    around, scaled = np.empty((2, n, n), f32)
    for _ in range(2 * rounds):
        here = a[1:-1, 1:-1]
        np.add(a[:-2, 1:-1], a[2:, 1:-1], out=around)
        around += a[1:-1, :-2]
        around += a[1:-1, 2:]
        around -= np.multiply(here, f32(4), out=scaled)
        around *= f32(0.2)
        np.add(here, around, out=b[1:-1, 1:-1])
        a, b = b, a
    return sum_of_squares(a)


def numpy_axpy(n: int, rounds: int, dtype: Any = f32) -> float:
    x, y, ax = random(n, 1, dtype), random(n, 2, dtype), np.empty(n, dtype)
    for _ in range(rounds):
        y *= dtype(0.999)
        y += np.multiply(x, dtype(0.01), out=ax)
    return float(y.sum(dtype=np.float64))


def numpy_axpy_f16(n: int, rounds: int) -> float:
    return numpy_axpy(n, rounds, f16)


def numpy_mandelbrot(n: int, limit: int) -> int:
    steps = np.arange(n, dtype=f32) * f32(3.0 / n)
    total = 0
    for top in range(0, n, 32):  # A band at a time, dropping the points that have escaped.
        cr, ci = (c.ravel() for c in np.meshgrid(steps - f32(2), steps[top : top + 32] - f32(1.5)))
        zr, zi = np.zeros((2, cr.size), f32)
        for _ in range(limit):
            rr, ii = zr * zr, zi * zi
            inside = rr + ii <= 4
            if not inside.all():
                cr, ci, zr, zi, rr, ii = (v[inside] for v in (cr, ci, zr, zi, rr, ii))
                if not cr.size:
                    break
            zr, zi = rr - ii + cr, 2 * zr * zi + ci
            total += cr.size
    return total


def numpy_spmv(n: int, per_row: int, reach: int, rounds: int) -> float:
    values = random(n * per_row, 1).reshape(n, per_row) * f32(2.0 / per_row)
    offsets = random_int(n * per_row, -reach, reach + 1, 2).reshape(n, per_row)
    columns = np.clip(offsets + np.arange(n)[:, None], 0, n - 1, out=offsets)
    x = random(n, 3)
    for _ in range(2 * rounds):
        x = np.einsum("ij,ij->i", values, x.take(columns))
    return sum_of_squares(x)


def numpy_reduce(rows: int, cols: int, rounds: int) -> float:
    m = random(rows * cols, 1).reshape(rows, cols)
    m -= f32(0.5)
    checksum = 0.0
    for _ in range(rounds):
        by_row, by_column, total = m.sum(axis=1), m.sum(axis=0), float(m.sum())
        checksum += sum_of_squares(by_row) + sum_of_squares(by_column) + total * total
        m[0] = by_column / f32(rows)
        m[:, 0] = by_row / f32(cols)
    return checksum


def numpy_scatter(rows: int, width: int, count: int, rounds: int) -> float:
    table = random(rows * width, 1).reshape(rows, width)
    indices = random_int(count, 0, rows, 2)
    for _ in range(rounds):
        picked = table.take(indices, axis=0)
        # add.at is much faster on one axis than on rows.
        cells = indices[:, None] * width + np.arange(width)
        np.add.at(table.reshape(-1), cells.ravel(), (f32(0.01) * picked).ravel())
        indices = (indices * 21 + 7) % rows
    return sum_of_squares(table)


def numpy_circbuf(n: int, entries: int, lag: int, rounds: int) -> float:
    x = random(n, 1)
    ring, index = np.tile(x, (entries, 1)), 0
    for _ in range(rounds):
        x *= f32(0.01)
        x += ring[(index - lag) % entries]
        index = (index + 1) % entries
        ring[index] = x
    return float(x.sum(dtype=np.float64))


def numpy_hello() -> list[float]:
    x = np.array([1, 1.5, 2, 2.5], f32)
    return [float(x[i:].sum()) for i in range(4)]


# numba, which has no float16

kernel = njit(parallel=True, cache=True)
reordering_kernel = njit(parallel=True, cache=True, fastmath={"reassoc", "nsz"})
mix = njit(cache=True)(splitmix)


@kernel
def fill_random(x: Array, seed: int) -> None:
    for k in prange(x.size):
        x[k] = f32(np.int32(mix(seed, u64(k)) >> u64(40))) * f32(2.0**-24)


@kernel
def fill_random_int(x: Array, start: int, end: int, seed: int) -> None:
    for k in prange(x.size):
        x[k] = start + np.int64(mix(seed, u64(k)) % u64(end - start))


def jit_random(shape: Shape, seed: int) -> Array:
    x = np.empty(shape, f32)
    fill_random(x.reshape(-1), seed)
    return x


def jit_random_int(shape: Shape, start: int, end: int, seed: int) -> Array:
    x = np.empty(shape, np.int32)
    fill_random_int(x.reshape(-1), start, end, seed)
    return x


@kernel
def diffuse(u: Array, v: Array) -> None:
    n = len(u) - 2
    for i in prange(n):
        above, row, below, result = u[i], u[i + 1], u[i + 2], v[i + 1]
        for j in range(n):
            around = above[j + 1] + below[j + 1] + row[j] + row[j + 2]
            result[j + 1] = row[j + 1] + f32(0.2) * (around - f32(4) * row[j + 1])


def numba_stencil(n: int, rounds: int) -> float:
    a = np.pad(jit_random((n, n), 1) - f32(0.5), 1)
    b = np.zeros_like(a)
    for _ in range(rounds):
        diffuse(a, b)
        diffuse(b, a)
    return sum_of_squares(a)


@kernel
def axpby(a: Any, x: Array, b: Any, y: Array) -> None:
    for i in prange(y.size):
        y[i] = a * x[i] + b * y[i]


def numba_axpy(n: int, rounds: int) -> float:
    x, y = jit_random(n, 1), jit_random(n, 2)
    for _ in range(rounds):
        axpby(f32(0.01), x, f32(0.999), y)
    return float(y.sum(dtype=np.float64))


@kernel
def escape(counts: Array, limit: int, threads: int) -> None:
    n = len(counts)
    pixel = f32(3.0 / n)
    for thread in prange(threads):
        for i in range(np.int64(thread), n, threads):  # Rows are dealt round, to even out the work.
            ci = f32(i) * pixel - f32(1.5)
            for j in range(n):
                cr = f32(j) * pixel - f32(2)
                zr, zi, k = f32(0), f32(0), 0
                while k < limit and zr * zr + zi * zi <= f32(4):
                    zr, zi = zr * zr - zi * zi + cr, f32(2) * zr * zi + ci
                    k += 1
                counts[i, j] = k


def numba_mandelbrot(n: int, limit: int) -> int:
    counts = np.empty((n, n), np.int32)
    escape(counts, limit, get_num_threads())
    return int(counts.sum(dtype=np.int64))


@kernel
def multiply(values: Array, columns: Array, x: Array, y: Array) -> None:
    for i in prange(len(y)):
        s = f32(0)
        for j in range(values.shape[1]):
            s += values[i, j] * x[columns[i, j]]
        y[i] = s


def numba_spmv(n: int, per_row: int, reach: int, rounds: int) -> float:
    values = jit_random((n, per_row), 1)
    values *= f32(2.0 / per_row)
    columns = jit_random_int((n, per_row), -reach, reach + 1, 2)
    columns += np.arange(n, dtype=np.int32)[:, None]
    columns = np.clip(columns, 0, n - 1, out=columns).view(np.uint32)  # Unsigned: no test for a negative index.
    x, y = jit_random(n, 3), np.empty(n, f32)
    for _ in range(rounds):
        multiply(values, columns, x, y)
        multiply(values, columns, y, x)
    return sum_of_squares(x)


@reordering_kernel
def three_sums(m: Array, threads: int) -> Any:
    rows, cols = m.shape
    by_row = np.empty(rows, f32)
    for i in prange(rows):
        s = f32(0)
        for j in range(cols):
            s += m[i, j]
        by_row[i] = s
    partials = np.zeros((threads, cols), f32)
    for thread in prange(threads):
        partial = partials[thread]
        for row in m[rows * thread // threads : rows * (thread + 1) // threads]:
            for j in range(cols):
                partial[j] += row[j]
    flat, total = m.reshape(-1), f32(0)
    for k in prange(flat.size):
        total += flat[k]
    return by_row, partials, total


def numba_reduce(rows: int, cols: int, rounds: int) -> float:
    m = jit_random((rows, cols), 1)
    m -= f32(0.5)
    checksum = 0.0
    for _ in range(rounds):
        by_row, partials, total = three_sums(m, get_num_threads())
        by_column = partials.sum(axis=0)
        checksum += sum_of_squares(by_row) + sum_of_squares(by_column) + total * total
        m[0] = by_column / f32(rows)
        m[:, 0] = by_row / f32(cols)
    return checksum


@kernel
def gather_and_add(table: Array, indices: Array, picked: Array, threads: int) -> None:
    rows, width = table.shape
    for thread in prange(threads):  # Each owns a range of the table, so duplicates are added in order.
        first, last = rows * thread // threads, rows * (thread + 1) // threads
        for k, index in enumerate(indices):
            if first <= index < last:
                for j in range(width):
                    picked[k, j] = table[index, j]
        for k, index in enumerate(indices):
            if first <= index < last:
                for j in range(width):
                    table[index, j] += f32(0.01) * picked[k, j]


def numba_scatter(rows: int, width: int, count: int, rounds: int) -> float:
    table, indices = jit_random((rows, width), 1), jit_random_int(count, 0, rows, 2)
    picked = np.empty((count, width), f32)
    for _ in range(rounds):
        gather_and_add(table, indices, picked, get_num_threads())
        indices = (indices * 21 + 7) % rows
    return sum_of_squares(table)


@kernel
def delay(ring: Array, x: Array, lag: int, rounds: int) -> None:
    index = 0
    for _ in range(rounds):
        old = ring[(index - lag) % len(ring)]
        index = (index + 1) % len(ring)
        slot = ring[index]
        for i in prange(x.size):
            x[i] = old[i] + f32(0.01) * x[i]
        for i in prange(x.size):
            slot[i] = x[i]


def numba_circbuf(n: int, entries: int, lag: int, rounds: int) -> float:
    x = jit_random(n, 1)
    delay(np.tile(x, (entries, 1)), x, lag, rounds)
    return float(x.sum(dtype=np.float64))


if __name__ == "__main__":
    workload = globals().get("_".join(sys.argv[1:3]))
    if not workload:
        sys.exit(__doc__)
    print(workload(**{name: int(value) for name, value in (arg.split("=") for arg in sys.argv[3:])}))
