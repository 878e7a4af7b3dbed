//! ONNX's Tile, and its gradient.

use super::Planner;
use super::reduce::{Order, check_op};
use crate::diagnostic::{Result, bail, counted, error};
use crate::graph::Argument;
use crate::limits::element_count;
use crate::scalar::{Dtype, Reduction};
use crate::tensor::{Dim, Mappings, Shape, Strided, Tile, View, ceil_div, regions};

fn check_repeats(x: &View, repeats: &[i64]) -> Result<()> {
    if repeats.len() != x.rank() {
        let (counts, axes) = (counted(repeats.len(), "count"), counted(x.rank(), "axis"));
        return Err(error!(Shape, "{repeats:?} has {counts}, and the shape {:?} has {axes}", x.shape())
            .hint("give one count for each axis; 1 leaves an axis as it is"));
    }
    if let Some(count) = repeats.iter().find(|&&count| count < 0) {
        bail!(Argument, "an axis cannot be repeated {count} times");
    }
    Ok(())
}

impl Planner<'_> {
    /// One copy, and a view that repeats it.
    pub fn tile(&mut self, x: &View, repeats: &[i64]) -> Result<View> {
        check_repeats(x, repeats)?;
        let shape: Shape = x.shape().iter().zip(repeats).map(|(size, &times)| size.saturating_mul(times)).collect();
        let is_empty = element_count(&shape)? == 0;
        self.uses(&[x])?;
        let copy = self.result_like(x)?;
        self.copy(&copy, x)?;
        if is_empty {
            return Ok(copy.select(Strided::dense(&shape)));
        }
        repeats.iter().enumerate().try_fold(copy, |view, (axis, &times)| view.broadcast(axis, times))
    }

    pub fn tile_grad(&mut self, gradient: &View, repeats: &[i64], partial: Dtype) -> Result<View> {
        check_repeats(gradient, repeats)?;
        check_op(Reduction::Add, partial)?;
        let cuts: Vec<(usize, i64)> = repeats.iter().copied().enumerate().filter(|&(_, pieces)| pieces > 1).collect();
        if let Some(&(axis, pieces)) = cuts.iter().find(|&&(axis, pieces)| gradient.dim(axis) % pieces != 0) {
            bail!(
                Shape,
                "axis {axis} has {} items, which cannot be cut into {pieces} equal pieces",
                gradient.dim(axis)
            );
        }
        self.uses(&[gradient])?;
        if cuts.is_empty() {
            return self.tile(gradient, &vec![1; gradient.rank()]);
        }
        let add = |view, (axis, pieces)| self.add_pieces(&view, axis, pieces, partial);
        let total = cuts.into_iter().try_fold(gradient.clone(), add)?;
        self.converted(&total, gradient.dtype)
    }

    /// The tiles of the first piece add the others to a copy of it, a batch at a time.
    fn add_pieces(&mut self, x: &View, axis: usize, pieces: i64, partial: Dtype) -> Result<View> {
        let length = x.dim(axis) / pieces;
        let first = x.slice(axis, 0..length);
        let total = self.result(partial, &first.shape(), &self.layout_of(&first).unwrap_or(self.graph.linear()))?;
        self.convert(&total, &first)?;
        if total.size() == 0 {
            return Ok(total);
        }
        // A row for each piece.
        let mut stacked = Strided::dense(&x.shape());
        stacked.dims[axis].size = length;
        stacked.dims.insert(0, Dim { size: pieces, stride: length * stacked.dims[axis].stride });
        let stacked = x.select(stacked);

        let mut shares: Vec<(Option<Tile>, Strided)> = Vec::new();
        self.graph.place(&total, &mut |tile, positions| shares.push((tile, positions)));
        let fullest = self.graph.mapping_of(&total).shares().map(|(_, count)| count).max().unwrap_or(0);
        let batches = ceil_div(pieces - 1, self.batch_size(x.dtype.bytes(fullest)));
        let kernel = self.kernel("AddRows", &[x.dtype, partial], None)?;
        for batch in (0..batches).map(|batch| regions::part(pieces - 1, batches, batch)) {
            let mut set = self.set();
            for (tile, positions) in &shares {
                let mut rows = positions.clone();
                rows.offset += (1 + batch.start) * total.size();
                rows.dims.insert(0, Dim { size: regions::length(&batch), stride: total.size() });
                let rows = stacked.select(rows).reshaped(&[regions::length(&batch), positions.size()]);
                let slots = self.reduce_slots(Order::Columns, &rows);
                set.add(
                    &kernel,
                    *tile,
                    slots,
                    self.site.clone(),
                    [rows, total.select(positions.clone()).flattened()].map(Argument::View),
                );
            }
            self.run(set)?;
        }
        Ok(total)
    }
}
