//! An innermost loop, four trips at a time, where no trip depends on another.
//!
//! Both sides of a branch run, under masks. Nothing here faults: before anything is stored, a round that might leaves
//! the rest of the trips to the scalar loop.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Block, ConstantData, InstBuilder, Value, types};
use rustc_hash::FxHashMap;

use super::Flags;
use super::hoist::{Plan, address};
use super::lanes::{LANES, lanes_of};
use super::loops::Counted;
use super::translate::{DATA, Translator};
use crate::engine::activation::WRITTEN;
use crate::kernel::{self, Element, Instruction, Reg};
use crate::scalar::Dtype;

/// A body with no more instructions left than this is unrolled.
const MOST_UNROLLED: usize = 64;
/// Each pair of accesses that may overlap is tested before the loop, so a body with more is not vectorised.
const MOST_OVERLAP_TESTS: usize = 512;
/// Four bytes that are each 1.
const ONES: i64 = 0x0101_0101;

/// Each element that a body touches, and whether it writes it.
fn accesses(body: &[Instruction]) -> Vec<(&Element, bool)> {
    let mut found = Vec::new();
    kernel::visit(body, &mut |instruction| found.extend(instruction.accesses()));
    found
}

/// The pairs of accesses to one array, of which one at least is a write.
fn may_overlap<'a>(accesses: &[(&'a Element, bool)]) -> impl Iterator<Item = [&'a Element; 2]> {
    accesses.iter().enumerate().flat_map(|(index, &(a, a_writes))| {
        let earlier = accesses[..index].iter();
        earlier.filter(move |&&(b, b_writes)| b.array == a.array && (a_writes || b_writes)).map(move |&(b, _)| [a, b])
    })
}

/// The registers that differ from lane to lane.
type Lanes = FxHashMap<Reg, Value>;

impl<'a> Translator<'a> {
    pub fn can_vectorise(&self, counted: &Counted, plan: &Plan) -> bool {
        let accesses = accesses(counted.body);
        let suits = |&(element, _): &(&Element, bool)| {
            let (array, size) = (element.array, self.kernel.arrays[element.array].dtype.size());
            let is_written = accesses.iter().any(|(other, writes)| *writes && other.array == array);
            let flags = self.variant.flags(self.kernel, array);
            size <= 4
                && flags != Flags::Perhaps
                && (!self.is_watched(array) || size == 4 && is_written)
                && match plan.walks.get(&address(element)).and_then(|walk| walk.pace) {
                    Some(0) => !is_written && flags == Flags::Absent,
                    pace => pace == Some(1),
                }
        };
        plan.linear.contains_key(&counted.counter)
            && accesses.iter().any(|&(_, writes)| writes)
            && may_overlap(&accesses).nth(MOST_OVERLAP_TESTS).is_none()
            && accesses.iter().all(suits)
            && self.suits_lanes(counted.body, plan, false)
    }

    fn suits_lanes(&self, body: &[Instruction], plan: &Plan, in_branch: bool) -> bool {
        let fits = |reg: Reg| self.kernel.dtype(reg).size() <= 4;
        body.iter().filter(|instruction| !plan.is_done(instruction)).all(|instruction| match instruction {
            Instruction::Set(reg, _) if plan.linear.contains_key(reg) => true,
            Instruction::Set(reg, value) => {
                // What is also set outside the loop may be carried from one trip to the next.
                let is_local = plan.changing.get(reg) == Some(&self.assignments[reg.0 as usize]);
                is_local
                    && fits(*reg)
                    && value.reads().into_iter().all(fits)
                    && self.has_lanes(*value, |reg| plan.is_invariant(reg))
            }
            Instruction::Load(_, element) => !in_branch || !self.is_watched(element.array),
            Instruction::Store(..) | Instruction::Copy { .. } => !in_branch,
            Instruction::Charge { .. } => true,
            Instruction::If { then, otherwise, .. } => {
                self.suits_lanes(then, plan, true) && self.suits_lanes(otherwise, plan, true)
            }
            _ => false,
        })
    }

    /// Runs whole rounds, and leaves `plan.trip` at the first trip that is left.
    pub fn vector_rounds(&mut self, counted: &Counted<'a>, plan: &mut Plan) {
        let (accesses, trips) = (accesses(counted.body), self.get(counted.trips));
        let (head, rest) = (self.new_block(), self.new_block());
        let whole = self.ins().band_imm_s(trips, -LANES);
        self.unless(whole, rest);
        self.keep_apart(counted.body, plan, LANES, rest);
        let is_plain = accesses.iter().all(|(element, _)| self.is_plain(element.array));
        if is_plain {
            let after_lines = self.new_block();
            self.wide_lines(counted, plan, after_lines);
            if plan.count_left(counted.body) <= MOST_UNROLLED {
                self.whole_lines(counted, plan, after_lines);
            } else {
                self.enter(after_lines);
            }
            let trip = self.builder.use_var(plan.trip);
            let rounds_left = self.ins().icmp(IntCC::NotEqual, trip, whole);
            self.unless(rounds_left, rest);
        }
        self.enter(head);
        accesses.iter().for_each(|&(element, writes)| self.guard(element, writes, plan, rest));
        self.vector_block(counted.body, plan, &mut Lanes::default(), None);
        self.repeat_until(whole, LANES, plan, [head, rest]);
    }

    /// Goes on if any two walks through an array that is written are in step, or at least `trips` apart.
    pub fn keep_apart(&mut self, body: &[Instruction], plan: &Plan, trips: i64, otherwise: Block) {
        for pair in may_overlap(&accesses(body)) {
            let [here, there] = pair.map(|element| plan.walks[&address(element)].first.data);
            let gap = self.ins().isub(here, there);
            let gap = self.ins().iabs(gap);
            let beyond = self.ins().iadd_imm_s(gap, -1);
            let round = self.kernel.arrays[pair[0].array].dtype.bytes(trips) as i64;
            let is_safe = self.ins().icmp_imm_u(IntCC::UnsignedGreaterThanOrEqual, beyond, round - 1);
            self.unless(is_safe, otherwise);
        }
    }

    /// Runs four rounds at a time, so that each load moves on by a cache line and the processor fetches further ahead.
    fn whole_lines(&mut self, counted: &Counted<'a>, plan: &mut Plan, after: Block) {
        let (head, trips) = (self.new_block(), self.get(counted.trips));
        let whole = self.ins().band_imm_s(trips, -4 * LANES);
        self.unless(whole, after);
        self.enter(head);
        for round in 0..4 {
            plan.ahead = round * LANES;
            self.vector_block(counted.body, plan, &mut Lanes::default(), None);
        }
        plan.ahead = 0;
        self.repeat_until(whole, 4 * LANES, plan, [head, after]);
    }

    fn repeat_until(&mut self, end: Value, step: i64, plan: &Plan, [head, after]: [Block; 2]) {
        let trip = self.builder.use_var(plan.trip);
        let next = self.ins().iadd_imm_u(trip, step);
        self.builder.def_var(plan.trip, next);
        let more = self.ins().icmp(IntCC::NotEqual, next, end);
        self.ins().brif(more, head, &[], after, &[]);
        self.builder.switch_to_block(after);
    }

    /// This worker's mark, in each of four bytes.
    fn own_marks(&mut self) -> Value {
        let own = self.own_mark();
        self.ins().imul_imm_u(own, ONES)
    }

    /// Goes on if a round's access can raise no fault.
    fn guard(&mut self, element: &Element, writes: bool, plan: &Plan, rest: Block) {
        let location = self.planned(plan, element).expect("every element walks");
        if self.is_watched(element.array) {
            let (marks, own) = (self.ins().load(types::I32, DATA, location.watch, 0), self.own_marks());
            let users = self.ins().band_imm_u(marks, (WRITTEN as i64 - 1) * ONES);
            let (are_new, are_own) =
                (self.ins().icmp_imm_u(IntCC::Equal, marks, 0), self.ins().icmp(IntCC::Equal, users, own));
            let is_safe = self.ins().bor(are_new, are_own);
            self.unless(is_safe, rest);
        }
        if !writes && self.variant.flags(self.kernel, element.array) == Flags::Present {
            let flags = self.ins().load(types::I32, DATA, location.flag, 0);
            let are_written = self.ins().icmp_imm_u(IntCC::Equal, flags, ONES);
            self.unless(are_written, rest);
        }
    }

    /// `mask` says which lanes take the branch that the body is.
    fn vector_block(&mut self, body: &[Instruction], plan: &Plan, lanes: &mut Lanes, mask: Option<Value>) {
        for instruction in body.iter().filter(|instruction| !plan.is_done(instruction)) {
            match instruction {
                Instruction::Set(reg, _) if plan.linear.contains_key(reg) => {}
                Instruction::Set(reg, value) => {
                    let mut value =
                        self.vector_value(*value, self.kernel.dtype(*reg), |code, reg| code.lanes(reg, plan, lanes));
                    if let Some((mask, &old)) = mask.zip(lanes.get(reg)) {
                        value = self.blend(mask, value, old);
                    }
                    lanes.insert(*reg, value);
                }
                Instruction::Load(reg, element) => _ = lanes.insert(*reg, self.vector_load(element, plan)),
                Instruction::Store(element, reg) => {
                    let value = self.lanes(*reg, plan, lanes);
                    self.vector_store(element, value, plan);
                }
                Instruction::Copy { to, from } => {
                    let value = self.vector_load(from, plan);
                    self.vector_store(to, value, plan);
                }
                Instruction::Charge { slots, payer } => {
                    let taken = mask.map(|mask| self.ins().vhigh_bits(types::I64, mask));
                    let count = taken.map(|taken| self.ins().popcnt(taken)).unwrap_or_else(|| self.int(LANES));
                    let slots = self.ins().imul_imm_u(count, *slots as i64);
                    self.add_slots(slots);
                    self.itemise(*payer, slots);
                }
                Instruction::If { condition, then, otherwise } => {
                    let holds = self.lanes(*condition, plan, lanes);
                    for (body, taken) in [(then, holds), (otherwise, self.ins().bnot(holds))] {
                        let taken = mask.map_or(taken, |outer| self.ins().band(outer, taken));
                        self.vector_block(body, plan, lanes, Some(taken));
                    }
                }
                _ => unreachable!("the loop suits lanes"),
            }
        }
    }

    fn lanes(&mut self, reg: Reg, plan: &Plan, lanes: &Lanes) -> Value {
        let dtype = self.kernel.dtype(reg);
        let Some(linear) = plan.linear.get(&reg) else {
            return lanes.get(&reg).copied().unwrap_or_else(|| {
                let value = self.get(reg);
                self.splat(dtype, value)
            });
        };
        let trip = self.builder.use_var(plan.trip);
        let trip = self.ins().ireduce(types::I32, trip);
        let ramp = self.lanes_from(|lane| plan.ahead + lane);
        let [trip, first, step] = [trip, linear.first, linear.step].map(|value| self.splat(Dtype::I32, value));
        let trips = self.ins().iadd(trip, ramp);
        let distances = self.ins().imul(trips, step);
        self.ins().iadd(first, distances)
    }

    fn vector_load(&mut self, element: &Element, plan: &Plan) -> Value {
        let (location, dtype) =
            (self.planned(plan, element).expect("every element walks"), self.kernel.arrays[element.array].dtype);
        if plan.walks[&address(element)].pace == Some(0) {
            let value = self.load_element(dtype, location.data, 0);
            return self.splat(dtype, value);
        }
        if self.is_watched(element.array) {
            let (marks, own) = (self.ins().load(types::I32, DATA, location.watch, 0), self.own_marks());
            let marks = self.ins().bor(marks, own);
            self.ins().store(DATA, marks, location.watch, 0);
        }
        match dtype {
            Dtype::I32 | Dtype::U32 | Dtype::F32 => self.ins().load(lanes_of(dtype), DATA, location.data, 0),
            Dtype::I16 => self.ins().sload16x4(DATA, location.data, 0),
            Dtype::U16 => self.ins().uload16x4(DATA, location.data, 0),
            Dtype::F16 => {
                let bits = self.ins().uload16x4(DATA, location.data, 0);
                self.widen_half(bits)
            }
            _ => {
                let word = self.ins().load(types::I32, DATA, location.data, 0);
                let words = self.ins().scalar_to_vector(types::I32X4, word);
                let bytes = self.bitcast(types::I8X16, words);
                let widen = |value, _| {
                    if dtype.is_signed() { self.ins().swiden_low(value) } else { self.ins().uwiden_low(value) }
                };
                let lanes = (0..2).fold(bytes, widen);
                if dtype == Dtype::Bool { self.ins().ineg(lanes) } else { lanes }
            }
        }
    }

    fn vector_store(&mut self, element: &Element, value: Value, plan: &Plan) {
        let (location, dtype) =
            (self.planned(plan, element).expect("every element walks"), self.kernel.arrays[element.array].dtype);
        let mut value = match dtype {
            Dtype::F16 => self.narrow_half(value),
            Dtype::Bool => self.ins().ineg(value),
            _ => value,
        };
        if dtype.size() < 4 {
            // The low bytes of each lane, side by side.
            let order: Vec<u8> =
                (0..16).map(|byte| (byte / dtype.size() % 4 * 4 + byte % dtype.size()) as u8).collect();
            let (order, bytes) =
                (self.builder.func.dfg.immediates.push(ConstantData::from(order)), self.bitcast(types::I8X16, value));
            let packed = self.ins().shuffle(bytes, bytes, order);
            let words = self.bitcast(if dtype.size() == 1 { types::I32X4 } else { types::I64X2 }, packed);
            value = self.ins().extractlane(words, 0);
        }
        self.ins().store(DATA, value, location.data, 0);
        if self.variant.flags(self.kernel, element.array) == Flags::Present {
            let ones = self.ins().iconst(types::I32, ONES);
            self.ins().store(DATA, ones, location.flag, 0);
        }
        if self.is_watched(element.array) {
            let own = self.own_marks();
            let marks = self.ins().bor_imm_u(own, WRITTEN as i64 * ONES);
            self.ins().store(DATA, marks, location.watch, 0);
        }
    }
}
