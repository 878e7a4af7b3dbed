//! Circular buffers. An entry is padded to whole grains, and each grain keeps its whole history on one tile, so that
//! adding and reading are dynamic updates and slices in which only the index travels.
//!
//! ```text
//! storage [grains, size, 4]     slot 0   slot 1   slot 2
//!            grain 0, tile 0    a b c d  a b c d  a b c d
//!            grain 1, tile 1    e 0 0 0  e 0 0 0  e 0 0 0
//! ```
//!
//! With a layout, each element is a grain of its own, and a tile keeps its share slot by slot.

use std::sync::Arc;

use super::{Offset, Planner, fixed};
use crate::diagnostic::{Result, bail, error};
use crate::graph::{Argument, Graph, Role, Site, StepKind};
use crate::limits::element_count;
use crate::scalar::{Dtype, Scalar};
use crate::tensor::{Dim, Layout, Mapping, PadMode, Tile, Tiles, VarId, View, ceil_div, size_of_shape};

const GRAIN: i64 = 4;
const INDEX_TILE: Tile = 0;
/// The slots of the two vertices that work out an index, on one worker.
const NEXT_INDEX: u64 = 8;
const OLD_SLOT: u64 = 10;

#[derive(Debug)]
pub struct Circbuf {
    pub storage: View,
    /// The slot of the newest entry.
    pub index: View,
    /// How many entries it holds. It is no part of the model until a program asks for it.
    pub count: View,
    /// Of one entry.
    pub shape: Vec<i64>,
}

impl Circbuf {
    /// `layout` maps one entry.
    pub fn new(
        graph: &mut Graph,
        site: &Site,
        dtype: Dtype,
        size: i64,
        shape: Vec<i64>,
        layout: Option<&Layout>,
    ) -> Result<Circbuf> {
        if size < 1 {
            bail!(Argument, "a circular buffer keeps one entry at least, not {size}");
        }
        let grain = if layout.is_some() { 1 } else { GRAIN };
        let grains = ceil_div(element_count(&shape)?, grain);
        element_count(&[grains, size, grain])?;
        let storage = if let Some(layout) = layout {
            let slots = [&[size], &shape[..]].concat();
            let layout = Layout::Given(in_every_slot(&*layout.apply_to_all(dtype, &shape)?, size));
            let (_, by_slots) = declare(graph, site, Role::Result, dtype, &slots, None)?;
            graph.map(&by_slots, &layout)?;
            by_slots.reshaped(&[size, grains, grain]).permute(&[1, 0, 2])
        } else {
            let (id, by_slots) = declare(graph, site, Role::Result, dtype, &[size, grains, grain], None)?;
            let (storage, tiles) = (by_slots.permute(&[1, 0, 2]), Tiles::First(graph.target.tiles));
            graph.edit(id).swapped = true;
            graph.map(&storage, &Layout::Linear { grain: Some(size * grain), min_elements: Some(0), tiles })?;
            storage
        };
        let (_, index) = declare(graph, site, Role::Result, Dtype::U32, &[1], Some(0))?;
        graph.map(&index, &Layout::Tile(INDEX_TILE))?;
        let (_, count) = declare(graph, site, Role::Hidden, Dtype::I32, &[], Some(0))?;
        Ok(Circbuf { storage, index, count, shape })
    }

    /// Gives the count a place beside the index, whose vertex has kept it all along, so that no step's cost changes.
    pub fn reveal_count(&self, graph: &mut Graph) -> View {
        self.count.for_each_variable(|id, _| graph.reveal(id, INDEX_TILE));
        self.count.clone()
    }

    /// With an item for each slot, and no padding.
    pub fn entries(&self) -> Result<View> {
        let shape = [&[self.size()], &self.shape[..]].concat();
        element_count(&shape)?;
        let used = size_of_shape(&self.shape);
        let by_slots = self.storage.permute(&[1, 0, 2]).reshaped(&[self.size(), used + self.padding()]);
        Ok(by_slots.slice(1, 0..used).reshaped(&shape))
    }

    pub fn size(&self) -> i64 {
        self.storage.dim(1)
    }

    pub fn padding(&self) -> i64 {
        self.storage.dim(0) * self.storage.dim(2) - size_of_shape(&self.shape)
    }

    /// An entry without its padding, from a slice of the storage that has one slot.
    pub fn entry(&self, slot: &View) -> View {
        slot.flattened().slice(0, 0..size_of_shape(&self.shape)).reshaped(&self.shape)
    }
}

/// A variable that is always held, and starts afresh each time that the run passes the buffer's call.
fn declare(
    graph: &mut Graph,
    site: &Site,
    role: Role,
    dtype: Dtype,
    shape: &[i64],
    initial: Option<i64>,
) -> Result<(VarId, View)> {
    let (variable, view) = graph.add_variable(&"circbuf".into(), site.span, role, dtype, shape)?;
    graph.edit(variable).pins += 1;
    let initial = initial.map(|value| View::fill(Scalar::from_int(dtype, value), shape));
    graph.push("var", site, StepKind::Declare { variable, initial })?;
    Ok((variable, view))
}

/// The mapping of so many entries, one after another.
fn in_every_slot(entry: &Mapping, slots: i64) -> Arc<Mapping> {
    let mut strokes = Vec::new();
    entry.for_each_box(&mut |tile, mut places| {
        places.dims.insert(0, Dim { size: slots, stride: entry.len() });
        strokes.extend(tile.map(|tile| (places.as_set(), tile)));
    });
    Arc::new(Mapping::painted(slots * entry.len(), &strokes))
}

impl Planner<'_> {
    pub fn add(&mut self, buffer: &Circbuf, x: &View) -> Result<()> {
        if x.shape()[..] != buffer.shape {
            return Err(error!(
                Shape,
                "the buffer's entries have shape {:?}, and this has {:?}",
                buffer.shape,
                x.shape()
            )
            .hint("an entry is never broadcast; use `reshape` or `broadcast_to`"));
        }
        self.uses(&[x, &buffer.storage])?;
        let (x, index) = (self.apart_from(x, &buffer.index)?, buffer.index.reshaped(&[]));
        let x = self.apart_from(&x, &buffer.count)?;
        self.uses(&[&index])?;
        let kernel = self.kernel("NextIndex", &[], None)?;
        let views = [index.clone(), buffer.count.clone()].map(Argument::View);
        self.run_one(&kernel, INDEX_TILE, NEXT_INDEX, views.into_iter().chain([fixed(buffer.size())]).collect())?;
        let padded = x.flattened().pad(0, 0, buffer.padding(), PadMode::Constant(Scalar::zero(x.dtype)))?;
        let slot = padded.reshaped(&[buffer.storage.dim(0), 1, buffer.storage.dim(2)]);
        self.update_at(&buffer.storage, &Offset::Device(index), &slot, 1)
    }

    pub fn prev(&mut self, buffer: &Circbuf, age: Offset) -> Result<View> {
        let age = match age {
            Offset::Device(age) => age,
            Offset::Known(age) if (0..buffer.size()).contains(&age) => {
                View::fill(Scalar::from_int(Dtype::I64, age), &[])
            }
            Offset::Known(age) => {
                return Err(error!(
                    OutOfBounds,
                    "the buffer keeps the entries 0..{}, and has no entry {age}",
                    buffer.size()
                )
                .hint("entry 0 is the newest"));
            }
        };
        self.uses(&[&buffer.storage])?;
        let slot = self.result(Dtype::U32, &[], &Layout::Tile(INDEX_TILE))?;
        let kernel = self.kernel("OldSlot", &[age.dtype], None)?;
        let views = [buffer.index.reshaped(&[]), age, slot.clone()].map(Argument::View);
        self.run_one(&kernel, INDEX_TILE, OLD_SLOT, views.into_iter().chain([fixed(buffer.size())]).collect())?;
        Ok(buffer.entry(&self.slice_at(&buffer.storage, &Offset::Device(slot), 1, 1)?))
    }
}
