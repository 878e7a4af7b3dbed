//! A tile's inputs of a reduction in order of position, however its boxes interleave.

use crate::tensor::{Dim, Range, Strided, View, regions};

/// Some rows of some columns, ascending, counted from each of `starts`. The result has an axis for each of the three.
pub fn rows_in_order(matrix: &View, starts: &Strided, mut rows: Vec<Strided>, columns: &Range) -> View {
    let (width, count) = (matrix.dim(1), regions::length(columns));
    let below = |rows: &Strided| Strided {
        offset: starts.offset + rows.offset,
        dims: starts.dims.iter().chain(&rows.dims).copied().collect(),
    };
    rows.sort_unstable_by_key(|rows| rows.offset);
    if rows.is_sorted_by(|a, b| a.hull().end <= b.offset) {
        let select = |rows: &Strided| {
            let Strided { offset, dims } = below(rows);
            let down = dims.iter().map(|dim| Dim { size: dim.size, stride: dim.stride * width });
            let dims = down.chain([Dim { size: count, stride: 1 }]).collect();
            let positions = Strided { offset: offset * width + columns.start, dims };
            matrix.select(positions).reshaped(&[starts.size(), rows.size(), count])
        };
        return View::join(1, rows.iter().map(select));
    }
    // The boxes interleave. Seen in rounds of their longest stride, each round of a band has the same rows.
    let round = rows.iter().flat_map(|rows| &rows.dims).map(|dim| dim.stride).max().unwrap_or(1);
    let (mut bands, mut in_round, mut parts) = (Vec::new(), Vec::new(), Vec::new());
    for rows in rows {
        rows.wrap(round, |rounds, rows| {
            rounds.for_each_range(|band| bands.push(band));
            in_round.resize(bands.len(), rows);
        });
    }
    regions::sweep(&bands, |band, covering| {
        let rounds = below(&Strided::line(band.start * round, round, regions::length(&band)));
        let part = rows_in_order(matrix, &rounds, covering.iter().map(|&at| in_round[at].clone()).collect(), columns);
        parts.push(part.reshaped(&[starts.size(), part.size() / starts.size() / count, count]));
    });
    View::join(1, parts)
}
