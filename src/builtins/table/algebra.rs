//! Matrix products, and the operations along one axis that models need beside them.

chapter! { "Products, sorting and normalising", AlgebraFn in Algebra:
    Matmul "matmul(a: tensor<M>, b: tensor<M>, grid?: list<int>, partial?: type<P>, result?: type<R>) -> tensor<R>"
        "The matrix product, also written `a @ b`, with NumPy's rules for vectors and batch axes. `grid` cuts rows, columns and depth among the tiles; without it a planner chooses, and goes in passes if need be. Tiles keep their sums in the type `partial`, by default `f32` for floats. The result has the type `result`, by default that of `a`."
        "let a = iota(f32, [2, 2])\nprint(a @ a, matmul(a, [1, 1], grid = [2, 1, 1]))  // [[2.0, 3.0], [6.0, 11.0]] [1.0, 5.0]";
    MatmulLeft "matmul_left(m: int, k: int, n: int) -> layout"
        "The layout that suits `a` in `a @ b`, where `a` is `[m, k]` and `b` is `[k, n]`: each block of the best plan lies on the tiles that use it."
        "target mk2(tiles = 4)\nvar a: f32[400, 8] on matmul_left(400, 8, 16)\nprint(regions(a, 1))  // [800..1600]";
    MatmulRight "matmul_right(m: int, k: int, n: int) -> layout"
        "The layout that suits `b` in the same product."
        "target mk2(tiles = 4)\nvar b: f32[8, 16] on matmul_right(400, 8, 16)\nprint(regions(b, 1))  // [32..64]";
    Argmax "argmax(x: tensor<M>, axis?: int) -> tensor<i32>"
        "The place of the greatest element along an axis, by default the last, which vanishes. The first wins a tie, and NaN wins over all."
        "print(argmax(constant(f32, [[1, 7, 7], [9, 2, 3]])))  // [1, 0]";
    Argmin "argmin(x: tensor<M>, axis?: int) -> tensor<i32>"
        "The same for the least. NaN wins here too."
        "print(argmin(constant(f32, [1, NAN, 0])))  // 1";
    Cumsum "cumsum(x: tensor<M>, axis?: int) -> tensor<M>"
        "The running sums along an axis, by default the last. Floats are summed in `f32`."
        "print(cumsum(iota(i32, 5)))  // [0, 1, 3, 6, 10]";
    Sort "sort(x: tensor<M>, axis?: int) -> tensor<M>"
        "A copy that ascends along an axis, by default the last. Equal elements keep their order, and NaN goes last."
        "print(sort(constant(f32, [2, NAN, 1])))  // [1.0, 2.0, nan]";
    Argsort "argsort(x: tensor<M>, axis?: int) -> tensor<i32>"
        "For each element of `sort(x, axis)`, its place along that axis of `x`."
        "print(argsort(constant(i32, [5, 3, 5, 1])))  // [3, 1, 0, 2]";
    TopK "top_k(x: tensor<M>, k: int, axis?: int) -> (tensor<M>, tensor<i32>)"
        "The `k` greatest elements along an axis, by default the last, from the greatest down, and their places. The first wins a tie, and NaN is greatest."
        "print(top_k(constant(i32, [5, 3, 9, 5]), 2))  // ([9, 5], [2, 0])";
    Softmax "softmax(x: tensor<F>, axis?: int) -> tensor<F>"
        "`exp(x)` over its sum along an axis, by default the last. It is worked out in `f32`, less the greatest, so that nothing overflows."
        "print(softmax(constant(f32, [1000, 1000, -INF])))  // [0.5, 0.5, 0.0]";
    LayerNorm "layer_norm(x: tensor<F>, gain: tensor<F>, bias: tensor<F>, epsilon: float = 1e-5) -> tensor<F>"
        "`(x - mean) / sqrt(variance + epsilon) * gain + bias`, with the mean and variance of the last axis, in `f32`. `gain` and `bias` broadcast to `x`."
        "print(layer_norm(constant(f32, [0, 2]), [1, 4], 0, epsilon = 3))  // [-0.5, 2.0]";
}
