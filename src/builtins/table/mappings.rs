//! Where elements lie.

chapter! { "Layouts and mappings", MappingFn in Mapping:
    Linear "linear(grain?: int, min_elements?: int, tiles?: list<int>) -> layout"
        "Even runs of whole grains, one to a tile, as `split_regions` makes them. By default a grain is 8 bytes, `min_elements` is 128 bytes' worth and any tile may be used, so a small tensor takes only the first few."
        "var x: f32[64] on linear()\nprint(tiles(x), regions(x, 1))  // [0, 1] [32..64]";
    Blocks "blocks(grid: list<int>, first: int = 0) -> layout"
        "A block for each tile from `first` on, in row-major order. Each axis `d` that `grid` reaches is cut into `grid[d]` even pieces, and the others stay whole."
        "var x: f32[2, 4] on blocks([1, 2])\nprint(regions(x, 1))  // [2..4, 6..8]";
    Cyclic "cyclic(grain: int = 1, tiles?: list<int>) -> layout"
        "Runs of `grain` positions, dealt like cards to the `tiles` listed, or to all."
        "var x: f32[6] on cyclic(2, tiles = [4, 5])\nprint(regions(x, 4))  // [0..2, 4..6]";
    Sliceable "sliceable() -> layout"
        "For the base of `multi_slice` and `multi_update`, such as a table of embeddings: blocks in which each column lies on few tiles, so that little is exchanged. The columns are cut first, down to 4 bytes, and then the rows, for as long as a tile gets 128 bytes."
        "target mk2(tiles = 8)\nvar table: f32[1000, 4] on sliceable()\nprint(tiles(table[.., 0]), tiles(table[0]))  // [0, 4] [0, 1, 2, 3]";
    Like "like(y: tensor<T>) -> layout"
        "Each position goes where that position of `y` is now. The two need the same size, but not the same shape."
        "var x: f32[2] on cyclic()\nvar y: i32[2] on like(x.reverse)\nprint(tile_of(y))  // 1";
    PerElement "per_element(tiles: list<int>) -> layout"
        "Position `i` goes to `tiles[i]`."
        "var x: f32[3] on per_element([7, 2, 7])\nprint(regions(x, 7))  // [0..1, 2..3]";
    TileMapping "tile_mapping(x: tensor<T>) -> list<list<range>>"
        "`regions(x, tile)` for every tile of the target. It can stand after `on`, to map another tensor alike."
        "target mk2(tiles = 3)\nvar x: f32[4] on blocks([2])\nprint(tile_mapping(x))  // [[0..2], [2..4], []]";
    Regions "regions(x: tensor<T>, tile: int) -> list<range>"
        "The positions that one tile holds, ascending and merged."
        "var x: f32[4] on blocks([2])\nprint(regions(x, 1))  // [2..4]";
    Tiles "tiles(x: tensor<T>) -> list<int>"
        "The numbers of the tiles that `x` is spread over, in order."
        "var x: f32[4] on blocks([2], first = 5)\nprint(tiles(x))  // [5, 6]";
    TileOf "tile_of(x: tensor<T>) -> int"
        "The tile of its first element."
        "var x: f32[4] on cyclic()\nprint(tile_of(x[2..]))  // 2";
}

chapter! { "Regions", RegionFn in Region:
    Wrap "wrap(regions: list<range>|list<list<range>>, width: int) -> list<range>"
        "The columns that the regions touch when positions are laid out in rows of `width`, as the fewest ranges, ascending."
        "print(wrap([0..2, 17..21], 10))  // [0..2, 7..10]";
    WrapSplit "wrap_split(regions: list<range>|list<list<range>>, width: int) -> list<range>"
        "The columns of `wrap`, with a break kept at the start and the end of every region."
        "print(wrap_split([0..2, 17..21], 10))  // [0..1, 1..2, 7..10]";
    WrapSpans "wrap_spans(regions: list<range>, width: int) -> list<range>"
        "The columns of each region, in up to three spans: those of its first row; `0..width` once for any whole rows below, unless the first was whole too; and those of a last row that is not whole."
        "print(wrap_spans([3..25], 10))  // [3..10, 0..10, 0..5]";
    WrapRows "wrap_rows(regions: list<range>, width: int) -> list<(int, range)>"
        "For each region, every row that it touches, with its columns there."
        "print(wrap_rows([8..13], 10))  // [(0, 8..10), (1, 0..3)]";
    SplitRegions "split_regions(regions: list<range>, grain: int, parts: int, min_size: int = 0) -> list<list<range>>"
        "Shares out the regions' elements in whole grains, over the fewest parts that leave the largest as small as it can be. With `min_size`, parts are fewer still, so that each has about that many."
        "print(split_regions([0..3, 10..13], 2, 3))  // [[0..2], [2..3, 10..11], [11..13]]";
    SplitForWorkers "split_for_workers(regions: list<range>, grain: int, parts?: int) -> list<range>"
        "`split_regions` as one list, with a part for each worker by default."
        "print(split_for_workers(0..7, 1))  // [0..1, 1..3, 3..5, 5..7]";
}
