//! Matrix products, and the operations along one axis that models need beside them.

chapter! { "Products, sorting and normalising", AlgebraFn in Algebra:
    Matmul "matmul(a: tensor<M>, b: tensor<M>, grid?: list<int>, partial?: type<P>, result?: type<R>) -> tensor<R>"
        "The matrix product, also written `a @ b`, with NumPy's rules for vectors and batch axes. `grid` cuts rows, columns and depth among the tiles; without it a planner chooses, and goes in passes if need be. Tiles keep their sums in the type `partial`, by default `f32` for floats. The result has the type `result`, by default that of `a`."
        "let a = iota(f32, [2, 2])\nprint(a @ a, matmul(a, [1, 1], grid = [2, 1, 1]))  // [[2.0, 3.0], [6.0, 11.0]] [1.0, 5.0]";
}
