//! Reading and writing arrays, with their flags and the watch on workers.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value, types};

use super::Flags;
use super::hoist::Plan;
use super::runtime::{self, Frame};
use super::translate::{DATA, Translator, type_of};
use crate::engine::activation::{Binding, WRITTEN};
use crate::kernel::{ArrayKind, Direction, Element, Instruction, Part, PartAxis, Reg};
use crate::scalar::Dtype;
use crate::tensor::{Dim, Strided, size_of_shape};

/// A local array of up to this many elements is filled without a call.
const FILLED_INLINE: i64 = 64;

/// The addresses of an element, of its flag and of its byte in the watch.
#[derive(Clone, Copy)]
pub(super) struct Location {
    pub data: Value,
    /// Null where an item of a list has none.
    pub flags_base: Value,
    pub flag: Value,
    pub watch: Value,
}

/// What a binding says.
#[derive(Clone)]
pub(super) struct Bound {
    first: Location,
    /// The size and stride of each axis.
    dims: Vec<[Value; 2]>,
}

impl Translator<'_> {
    /// An item must have been checked. What is not used costs nothing.
    pub fn read_binding(&mut self, array: usize, item: Option<Reg>) -> Bound {
        let frame = self.frame;
        let [firsts, bindings, dims] =
            [offset_of!(Frame, firsts), offset_of!(Frame, bindings), offset_of!(Frame, dims)]
                .map(|field| self.fixed(frame, field));
        let follows_list = self.kernel.arrays[..array].iter().any(|earlier| earlier.is_list());
        let mut index = if follows_list { self.fixed(firsts, 8 * array) } else { self.int(array as i64) };
        if let Some(item) = item.map(|item| self.get(item)) {
            index = self.ins().iadd(index, item);
        }
        let binding = self.advance(bindings, index, size_of::<Binding>());
        let fields = [
            offset_of!(Binding, first_element),
            offset_of!(Binding, first_flag),
            offset_of!(Binding, watch),
            offset_of!(Binding, first_dim),
        ];
        let [data, flags, watch, first_dim] = fields.map(|field| self.fixed(binding, field));
        let dims = self.advance(dims, first_dim, size_of::<Dim>());
        let rank = self.kernel.arrays[array].rank;
        let dim = |axis: usize| {
            let known = [self.own_shape(array).map(|shape| shape[axis]), self.known_stride(array, axis)];
            let [size, stride] = [offset_of!(Dim, size), offset_of!(Dim, stride)]
                .map(|part| self.fixed(dims, axis * size_of::<Dim>() + part));
            [known[0].map_or(size, |size| self.int(size)), known[1].map_or(stride, |stride| self.int(stride))]
        };
        Bound { dims: (0..rank).map(dim).collect(), first: Location { data, flags_base: flags, flag: flags, watch } }
    }

    fn bound(&mut self, array: usize, item: Option<Reg>) -> Bound {
        self.bound[array].clone().unwrap_or_else(|| self.read_binding(array, item))
    }

    /// `base + index * size`
    pub fn advance(&mut self, base: Value, index: Value, size: usize) -> Value {
        let bytes = self.ins().imul_imm_u(index, size as i64);
        self.ins().iadd(base, bytes)
    }

    fn own_shape(&self, array: usize) -> Option<&[i64]> {
        match &self.kernel.arrays[array].kind {
            ArrayKind::Local { shape } | ArrayKind::Table { shape, .. } => Some(shape),
            ArrayKind::Field { .. } | ArrayKind::Spare { .. } => None,
        }
    }

    pub fn size_of_axis(&mut self, array: usize, item: Option<Reg>, axis: usize) -> Value {
        self.bound(array, item).dims[axis][0]
    }

    pub fn known_stride(&self, array: usize, axis: usize) -> Option<i64> {
        match self.own_shape(array) {
            Some(shape) => Some(Strided::dense(shape).dims[axis].stride),
            None if array >= self.kernel.fields => Some(1),
            None => self.variant.last_stride(array).filter(|_| axis + 1 == self.kernel.arrays[array].rank),
        }
    }

    /// How far an index, or a step in each index, leads: in the data, and in row-major positions.
    pub fn distances(&mut self, element: &Element, index: &[Value]) -> (Value, Value) {
        let (mut offset, mut position) = (self.int(0), self.int(0));
        for (&item, [size, stride]) in index.iter().zip(self.bound(element.array, element.item).dims) {
            let step = self.ins().imul(item, stride);
            let rows = self.ins().imul(position, size);
            (offset, position) = (self.ins().iadd(offset, step), self.ins().iadd(rows, item));
        }
        (offset, position)
    }

    /// A location, some distances further on.
    pub fn shifted(&mut self, array: usize, from: Location, (offset, position): (Value, Value)) -> Location {
        let array = &self.kernel.arrays[array];
        let in_flags = if array.direction() == Some(Direction::Out) { position } else { offset };
        let data = self.advance(from.data, offset, array.dtype.size());
        Location {
            data,
            flag: self.ins().iadd(from.flag, in_flags),
            watch: self.ins().iadd(from.watch, position),
            ..from
        }
    }

    pub fn locate_at(&mut self, element: &Element, index: &[Value]) -> Location {
        let (mut location, zero) = (self.bound(element.array, element.item).first, self.int(0));
        // The last index is added by itself, so that the rest can leave an inner loop.
        if let Some((&last, others)) = index.split_last() {
            for part in [[others, &[zero]].concat(), [&vec![zero; others.len()][..], &[last]].concat()] {
                let distances = self.distances(element, &part);
                location = self.shifted(element.array, location, distances);
            }
        }
        location
    }

    fn locate(&mut self, element: &Element, plan: Option<&Plan>) -> Location {
        plan.and_then(|plan| self.planned(plan, element)).unwrap_or_else(|| {
            let index: Vec<Value> = element.index.iter().map(|&reg| self.get(reg)).collect();
            self.locate_at(element, &index)
        })
    }

    pub fn is_watched(&self, array: usize) -> bool {
        self.variant.watches && self.kernel.arrays[array].is_written()
    }

    /// Whether reading an array cannot fault.
    pub fn is_plain(&self, array: usize) -> bool {
        self.variant.flags(self.kernel, array) == Flags::Absent && !self.is_watched(array)
    }

    /// This worker's byte in a watch, as an `i32`.
    pub fn own_mark(&mut self) -> Value {
        let worker = self.value(crate::kernel::Value::WorkerId, Dtype::I32);
        self.ins().iadd_imm_u(worker, 1)
    }

    pub fn load_element(&mut self, dtype: Dtype, address: Value, offset: i32) -> Value {
        if dtype != Dtype::F16 {
            return self.ins().load(type_of(dtype), DATA, address, offset);
        }
        let bits = self.ins().uload16(types::I32, DATA, address, offset);
        self.widen_half(bits)
    }

    fn store_element(&mut self, dtype: Dtype, value: Value, address: Value, offset: i32) {
        if dtype != Dtype::F16 {
            self.ins().store(DATA, value, address, offset);
            return;
        }
        let bits = self.narrow_half(value);
        self.ins().istore16(DATA, bits, address, offset);
    }

    /// Emits `access` where the array has flags.
    fn with_flags(&mut self, array: usize, location: Location, access: impl FnOnce(&mut Self)) {
        match self.variant.flags(self.kernel, array) {
            Flags::Absent => {}
            Flags::Present => access(self),
            Flags::Perhaps => {
                let after = self.new_block();
                self.unless(location.flags_base, after);
                access(self);
                self.enter(after);
            }
        }
    }

    /// Whether a mark says that no other worker has written its element.
    fn is_unwritten_by_others(&mut self, mark: Value) -> Value {
        let own = self.own_mark();
        let own = self.ins().iadd_imm_u(own, WRITTEN as i64);
        let (only_read, is_own) = (
            self.ins().icmp_imm_u(IntCC::UnsignedLessThan, mark, WRITTEN as i64),
            self.ins().icmp(IntCC::Equal, mark, own),
        );
        self.ins().bor(only_read, is_own)
    }

    pub fn load(&mut self, element: &Element, instruction: &Instruction, plan: Option<&Plan>) -> Value {
        let location = self.locate(element, plan);
        if self.is_watched(element.array) {
            let mark = self.ins().uload8(types::I32, DATA, location.watch, 0);
            let (allowed, own) = (self.is_unwritten_by_others(mark), self.own_mark());
            self.require(allowed, instruction);
            let mark = self.ins().select(mark, mark, own);
            self.ins().istore8(DATA, mark, location.watch, 0);
        }
        self.with_flags(element.array, location, |code| {
            let flag = code.ins().load(types::I8, DATA, location.flag, 0);
            code.require(flag, instruction);
        });
        self.load_element(self.kernel.arrays[element.array].dtype, location.data, 0)
    }

    pub fn store(&mut self, element: &Element, value: Value, instruction: &Instruction, plan: Option<&Plan>) {
        let (location, dtype) = (self.locate(element, plan), self.kernel.arrays[element.array].dtype);
        if self.is_watched(element.array) {
            let (mark, own) = (self.ins().uload8(types::I32, DATA, location.watch, 0), self.own_mark());
            let user = self.ins().band_imm_u(mark, WRITTEN as i64 - 1);
            let (is_new, is_own) =
                (self.ins().icmp_imm_u(IntCC::Equal, mark, 0), self.ins().icmp(IntCC::Equal, user, own));
            let mut allowed = self.ins().bor(is_new, is_own);
            // A watch is aligned, and cleared to the end of its last word.
            let per_word = 4 / dtype.size() as i64;
            for neighbour in 0..if per_word > 1 { per_word } else { 0 } {
                let word = self.ins().band_imm_s(location.watch, -per_word);
                let mark = self.ins().uload8(types::I32, DATA, word, neighbour as i32);
                let is_free = self.is_unwritten_by_others(mark);
                allowed = self.ins().band(allowed, is_free);
            }
            self.require(allowed, instruction);
            let written = self.ins().iadd_imm_u(own, WRITTEN as i64);
            self.ins().istore8(DATA, written, location.watch, 0);
        }
        self.store_element(dtype, value, location.data, 0);
        self.with_flags(element.array, location, |code| {
            let one = code.ins().iconst(types::I8, 1);
            code.ins().store(DATA, one, location.flag, 0);
        });
    }

    /// Whether a move is of one contiguous run, and cannot fault.
    pub fn can_move(&self, to: &Part, from: &Part) -> bool {
        let is_run = |Part { first, axes }: &Part| {
            matches!(axes[..], [PartAxis { along, step: None, .. }]
                if along + 1 == first.index.len() && self.known_stride(first.array, along) == Some(1))
        };
        let target = to.first.array;
        is_run(to)
            && is_run(from)
            && self.is_plain(from.first.array)
            && !self.is_watched(target)
            && self.variant.flags(self.kernel, target) != Flags::Perhaps
    }

    pub fn move_run(&mut self, to: &Part, from: &Part) {
        let (target, source, count) =
            (self.locate(&to.first, None), self.locate(&from.first, None), self.get(to.axes[0].count));
        let size = self.kernel.arrays[to.first.array].dtype.size();
        let bytes = self.ins().imul_imm_u(count, size as i64);
        let flags = if self.variant.flags(self.kernel, to.first.array) == Flags::Present { count } else { self.int(0) };
        self.call(runtime::move_bytes as _, &[target.data, source.data, bytes, target.flag, flags], None);
    }

    pub fn can_fill(&self, array: usize) -> bool {
        self.own_shape(array).is_some_and(|shape| size_of_shape(shape) <= FILLED_INLINE)
    }

    pub fn fill(&mut self, array: usize, value: Reg) {
        let (data, value, dtype) =
            (self.bound(array, None).first.data, self.get(value), self.kernel.arrays[array].dtype);
        for position in 0..self.own_shape(array).map_or(0, size_of_shape) {
            self.store_element(dtype, value, data, dtype.bytes(position) as i32);
        }
    }
}
