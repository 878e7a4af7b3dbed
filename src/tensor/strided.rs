//! A box: an offset, and a size and stride for each axis.
//!
//! ```text
//! offset 1, sizes [2, 3], strides [5, 1]      . x x x .
//!                                             . x x x .
//! ```

use smallvec::SmallVec;

use super::Range;
use crate::limits::guard::tick;

pub type Shape = SmallVec<[i64; 4]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Dim {
    pub size: i64,
    /// May be zero or negative.
    pub stride: i64,
}

/// But for axes of stride zero, a box holds no place twice.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct Strided {
    pub offset: i64,
    pub dims: SmallVec<[Dim; 2]>,
}

impl Clone for Strided {
    #[inline]
    fn clone(&self) -> Self {
        Strided { offset: self.offset, dims: SmallVec::from_slice(&self.dims) }
    }
}

/// Wraps, because the sizes beside a zero may be too large to multiply.
pub fn size_of_shape(shape: &[i64]) -> i64 {
    shape.iter().fold(1, |count, &size| count.wrapping_mul(size))
}

impl Strided {
    /// The places `0..size`, in row-major order.
    pub fn dense(shape: &[i64]) -> Strided {
        let dim = |axis: usize| Dim { size: shape[axis], stride: size_of_shape(&shape[axis + 1..]) };
        Strided { offset: 0, dims: (0..shape.len()).map(dim).collect() }
    }

    pub fn line(offset: i64, stride: i64, size: i64) -> Strided {
        Strided { offset, dims: SmallVec::from_slice(&[Dim { size, stride }]) }
    }

    pub fn range(range: Range) -> Strided {
        Strided::line(range.start, 1, range.end - range.start)
    }

    pub fn shape(&self) -> Shape {
        self.dims.iter().map(|dim| dim.size).collect()
    }

    #[inline]
    pub fn size(&self) -> i64 {
        self.dims.iter().fold(1, |count, dim| count.wrapping_mul(dim.size))
    }

    /// From the least place to just past the greatest. The box may not be empty.
    #[inline]
    pub fn hull(&self) -> Range {
        let mut hull = self.offset..self.offset + 1;
        for dim in &self.dims {
            let reach = (dim.size - 1) * dim.stride;
            *(if reach < 0 { &mut hull.start } else { &mut hull.end }) += reach;
        }
        hull
    }

    #[inline]
    pub fn hull_or_empty(&self) -> Range {
        if self.size() == 0 { 0..0 } else { self.hull() }
    }

    /// Keeps `count` items of an axis, `step` apart.
    #[inline]
    pub fn narrow(&mut self, axis: usize, start: i64, step: i64, count: i64) {
        let dim = &mut self.dims[axis];
        self.offset += start * dim.stride;
        *dim = Dim { size: count, stride: if count > 1 { dim.stride * step } else { dim.stride } };
    }

    /// The same places in the same order, on as few axes as can be.
    pub fn collapsed(&self) -> Strided {
        let mut dims: SmallVec<[Dim; 2]> = SmallVec::new();
        for &dim in self.dims.iter().filter(|dim| dim.size != 1) {
            match dims.last_mut() {
                Some(outer) if outer.stride == dim.size * dim.stride => {
                    *outer = Dim { size: outer.size * dim.size, stride: dim.stride }
                }
                _ => dims.push(dim),
            }
        }
        Strided { offset: self.offset, dims }
    }

    /// The same places, each once, ascending.
    pub fn as_set(&self) -> Strided {
        let moving = self.dims.iter().filter(|dim| dim.size > 1 && dim.stride != 0);
        let dims = moving.map(|dim| Dim { size: dim.size, stride: dim.stride.abs() }).collect();
        let mut set = Strided { offset: self.hull().start, dims };
        set.dims.sort_unstable_by_key(|dim| -dim.stride);
        set.collapsed()
    }

    /// Whether its places are one ascending run.
    #[inline]
    pub fn is_contiguous(&self) -> bool {
        let mut moving = self.dims.iter().rev().filter(|dim| dim.size != 1);
        moving.try_fold(1, |stride, dim| (dim.stride == stride).then_some(stride * dim.size)).is_some()
    }

    pub fn repeats(&self) -> bool {
        self.dims.iter().any(|dim| dim.size > 1 && dim.stride == 0)
    }

    /// Whether each axis steps over all the finer ones, which proves that no two of them meet.
    pub fn is_nested(&self) -> bool {
        let set = self.as_set();
        let covers = |reach: i64, dim: &Dim| (dim.stride > reach).then_some(reach + (dim.size - 1) * dim.stride);
        set.dims.iter().rev().try_fold(0, covers).is_some()
    }

    /// Calls `visit` with every place, in order.
    pub fn for_each(&self, mut visit: impl FnMut(i64)) {
        fn nest(offset: i64, dims: &[Dim], visit: &mut impl FnMut(i64)) {
            match dims {
                [] => {
                    tick(1);
                    visit(offset)
                }
                [dim, inner @ ..] => (0..dim.size).for_each(|item| nest(offset + item * dim.stride, inner, visit)),
            }
        }
        nest(self.offset, &self.dims, &mut visit);
    }

    /// Takes off the last axis, or one of a single item if there is none.
    pub fn pop(&mut self) -> Dim {
        self.dims.pop().unwrap_or(Dim { size: 1, stride: 1 })
    }

    /// Calls `visit` with the contiguous runs of a box made by [`Strided::as_set`], ascending.
    pub fn for_each_range(&self, mut visit: impl FnMut(Range)) {
        let mut starts = self.clone();
        let length = if self.dims.last().is_some_and(|dim| dim.stride == 1) { starts.pop().size } else { 1 };
        starts.for_each(|start| visit(start..start + length));
    }

    /// Visits boxes that hold the places within a range, of a box made by [`Strided::as_set`].
    pub fn clip(&self, range: &Range, visit: &mut dyn FnMut(&Strided)) {
        let Some((&Dim { size, stride }, inner)) = self.dims.split_first() else {
            return range.contains(&self.offset).then_some(self).into_iter().for_each(visit);
        };
        let item = |item: i64| Strided { offset: self.offset + item * stride, dims: SmallVec::from_slice(inner) };
        let reach = item(0).hull().end - self.offset;
        // How many items start before a place.
        let before = |place: i64| super::ceil_div((place - self.offset).max(0), stride).min(size);
        let touched = before(range.start - reach + 1)..before(range.end);
        let first_whole = before(range.start);
        let whole = first_whole..before(range.end - reach + 1).max(first_whole);
        if !whole.is_empty() {
            let mut part = self.clone();
            part.narrow(0, whole.start, 1, whole.end - whole.start);
            visit(&part);
        }
        (touched.start..whole.start).chain(whole.end..touched.end).for_each(|ragged| item(ragged).clip(range, visit));
    }

    /// The index of one of this box's row-major positions.
    pub fn digits(&self, mut position: i64) -> Shape {
        let mut digits = Shape::from_elem(0, self.dims.len());
        for (axis, dim) in self.dims.iter().enumerate().rev() {
            // The first digit takes what is left, so that a step too long for the box shows as one.
            (digits[axis], position) =
                if axis == 0 { (position, 0) } else { (position % dim.size, position / dim.size) };
        }
        digits
    }

    /// How far from the offset an index lies.
    pub fn distance(&self, index: &[i64]) -> i64 {
        index.iter().zip(&self.dims).map(|(item, dim)| item * dim.stride).sum()
    }

    /// Sees a box of this box's positions as a first index and, for each of its axes, a step in every index.
    /// Gives none where one index would carry into another.
    pub fn resolve(&self, positions: &Strided) -> Option<(Shape, SmallVec<[Shape; 3]>)> {
        let first = self.digits(positions.offset);
        let steps: SmallVec<[Shape; 3]> =
            positions.dims.iter().map(|dim| self.digits(if dim.size > 1 { dim.stride } else { 0 })).collect();
        let stays_inside = |(axis, own): (usize, &Dim)| {
            let dims = positions.dims.iter().zip(&steps).map(|(dim, step)| Dim { size: dim.size, stride: step[axis] });
            let hull = Strided { offset: first[axis], dims: dims.collect() }.hull();
            hull.start >= 0 && hull.end <= own.size
        };
        self.dims.iter().enumerate().all(stays_inside).then_some((first, steps))
    }

    /// The places at these positions of this box, if they make a box.
    pub fn compose(&self, positions: &Strided) -> Option<Strided> {
        let own = self.collapsed();
        let (first, steps) = own.resolve(positions)?;
        let dims =
            positions.dims.iter().zip(&steps).map(|(dim, step)| Dim { size: dim.size, stride: own.distance(step) });
        let places = Strided { offset: own.offset + own.distance(&first), dims: dims.collect() };
        (own.dims.len() < 2 || places.is_nested()).then_some(places)
    }
}
