//! A loop that has loops inside, eight trips at a time: a dot product for each of eight columns, or an escape count for
//! each of eight points. The inner loops run in step, and a lane that has left one waits under a mask.
//!
//! A round stores nothing until its end. If it meets a stray index, or takes very long, it is dropped, and the scalar
//! loop runs those trips and the rest.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Block, InstBuilder, MemFlagsData, Value, types};
use cranelift_frontend::Variable;
use rustc_hash::FxHashMap;

use super::lanes::{LANES, lanes_of};
use super::loops::Counted;
use super::nest::{Lanes, Nest};
use super::runtime::Frame;
use super::translate::{DATA, Translator, type_of};
use crate::kernel::{self, Element, Instruction, Label, Reg};
use crate::scalar::Dtype;

/// Two vectors are independent, so one computes while the other waits for a result.
const PACKS: usize = 2;
const WIDTH: i64 = PACKS as i64 * LANES;
/// The trips of inner loops that a round may take.
const PATIENCE: i64 = 1 << 22;

type Packs<T> = [T; PACKS];

struct Round<'a> {
    nest: Nest<'a>,
    varying: FxHashMap<Reg, Packs<Variable>>,
    /// Whether some lanes may be passing over the present instruction, and which are not.
    is_masked: bool,
    active: Packs<Variable>,
    /// For each enclosing block and branch, the lanes that go on after it.
    resuming: Vec<(Option<Label>, Packs<Variable>)>,
    /// Charges that the active lanes have yet to pay.
    owed: Vec<(usize, u64)>,
    patience: Variable,
    dropped: Block,
    stores: Vec<(&'a Instruction, &'a Element, Packs<Value>)>,
}

impl<'a> Translator<'a> {
    /// Runs whole rounds, if the loop suits, and leaves `trip` at the first that is left.
    pub fn spread_rounds(&mut self, counted: &Counted<'a>, trip: Variable, after: Block) {
        let Some(nest) = self.nest(counted) else { return };
        let ([head, dropped, rest], trips) = ([(); 3].map(|()| self.new_block()), self.get(counted.trips));
        let whole = self.ins().band_imm_s(trips, -WIDTH);
        self.unless(whole, rest);
        self.enter(head);
        let first = self.builder.use_var(trip);
        self.set_counter(counted, first);
        let before = self.counts(counted);

        let declare = |code: &mut Self, dtype| [(); PACKS].map(|()| code.builder.declare_var(lanes_of(dtype)));
        let mut registers: Vec<Reg> = nest.varying().collect();
        registers.sort_unstable_by_key(|reg| reg.0);
        let varying = registers.into_iter().map(|reg| (reg, declare(self, self.kernel.dtype(reg)))).collect();
        let (active, patience) = (declare(self, Dtype::Bool), self.builder.declare_var(types::I64));
        let (resuming, owed, stores) = Default::default();
        let mut round = Round { nest, varying, is_masked: false, active, resuming, owed, patience, dropped, stores };
        let (all, full) = (self.lanes_from(|_| -1), self.int(PATIENCE));
        self.define(active, [all; PACKS]);
        self.builder.def_var(patience, full);
        self.spread_block(counted.body, &mut round);

        // The scalar loop knows better at which trip the allowance is spent.
        let (slots, allowance) =
            (self.builder.use_var(self.slots), self.fixed(self.frame, offset_of!(Frame, allowance)));
        let is_allowed = self.ins().icmp(IntCC::UnsignedLessThanOrEqual, slots, allowance);
        self.unless(is_allowed, dropped);
        self.store_lanes(&round);
        let left = self.builder.use_var(patience);
        let spent = self.ins().isub(full, left);
        let spent = self.ins().iadd_imm_u(spent, WIDTH);
        self.poll(spent);
        let next = self.ins().iadd_imm_u(first, WIDTH);
        self.builder.def_var(trip, next);
        let more = self.ins().icmp(IntCC::NotEqual, next, whole);
        self.ins().brif(more, head, &[], rest, &[]);

        self.builder.set_cold_block(dropped);
        self.builder.switch_to_block(dropped);
        self.restore_counts(before);
        self.enter(rest);
        let done = self.builder.use_var(trip);
        let more = self.ins().icmp(IntCC::NotEqual, done, trips);
        self.unless(more, after);
    }

    /// The slots so far, and those of each statement of the body if they are itemised.
    fn counts(&mut self, counted: &Counted) -> (Value, Vec<(i32, Value)>) {
        let (all, mut itemised) = (self.fixed(self.frame, offset_of!(Frame, by_payer)), Vec::new());
        kernel::visit(counted.body, &mut |instruction| {
            if let (true, Instruction::Charge { payer, .. }) = (self.variant.itemises, instruction) {
                let at = 8 * *payer as i32;
                itemised.push((at, self.ins().load(types::I64, MemFlagsData::trusted(), all, at)));
            }
        });
        (self.builder.use_var(self.slots), itemised)
    }

    fn restore_counts(&mut self, (slots, itemised): (Value, Vec<(i32, Value)>)) {
        self.builder.def_var(self.slots, slots);
        let all = self.fixed(self.frame, offset_of!(Frame, by_payer));
        itemised.into_iter().for_each(|(at, slots)| _ = self.ins().store(MemFlagsData::trusted(), slots, all, at));
    }

    fn define(&mut self, variables: Packs<Variable>, values: Packs<Value>) {
        variables.into_iter().zip(values).for_each(|(variable, value)| self.builder.def_var(variable, value));
    }

    fn read(&mut self, variables: Packs<Variable>) -> Packs<Value> {
        variables.map(|variable| self.builder.use_var(variable))
    }

    fn pack(&mut self, reg: Reg, pack: usize, round: &Round) -> Value {
        let Lanes::Even(step) = round.nest.lanes(reg) else { return self.builder.use_var(round.varying[&reg][pack]) };
        let first = self.get(reg);
        let first = self.splat(self.kernel.dtype(reg), first);
        if step == 0 {
            return first;
        }
        let distances = self.lanes_from(|lane| (pack as i64 * LANES + lane) * step);
        self.ins().iadd(first, distances)
    }

    fn packs(&mut self, reg: Reg, round: &Round) -> Packs<Value> {
        std::array::from_fn(|pack| self.pack(reg, pack, round))
    }

    fn spread_block(&mut self, body: &'a [Instruction], round: &mut Round<'a>) {
        for instruction in body {
            // The active lanes are about to change.
            if instruction.is_control_flow() {
                self.pay(round);
            }
            self.spread_instruction(instruction, round);
        }
        self.pay(round);
    }

    fn spread_instruction(&mut self, instruction: &'a Instruction, round: &mut Round<'a>) {
        match instruction {
            Instruction::Set(reg, _) | Instruction::Load(reg, _) if !round.varying.contains_key(reg) => {
                self.instruction(instruction, None)
            }
            Instruction::Set(reg, value) => {
                for (pack, variable) in round.varying[reg].into_iter().enumerate() {
                    let mut new =
                        self.vector_value(*value, self.kernel.dtype(*reg), |code, reg| code.pack(reg, pack, round));
                    if round.is_masked && round.nest.kept.contains(reg) {
                        let (mask, old) = (self.builder.use_var(round.active[pack]), self.builder.use_var(variable));
                        new = self.blend(mask, new, old);
                    }
                    self.builder.def_var(variable, new);
                }
            }
            Instruction::Load(reg, element) => {
                let values = self.load_lanes(element, &round.nest);
                self.define(round.varying[reg], values);
            }
            Instruction::Store(element, reg) => {
                let values = self.packs(*reg, round);
                round.stores.push((instruction, element, values));
            }
            Instruction::Check { index, bound, .. } => {
                let (first, bound) = (self.get(*index), self.get(*bound));
                let reach = (WIDTH - 1) * round.nest.step(*index).expect("an index is even");
                for distance in [0].into_iter().chain((reach != 0).then_some(reach)) {
                    let end = self.ins().iadd_imm_s(first, distance);
                    let inside = self.ins().icmp(IntCC::UnsignedLessThan, end, bound);
                    self.unless(inside, round.dropped);
                }
            }
            Instruction::Require { holds, .. } => {
                let holds = self.get(*holds);
                self.unless(holds, round.dropped);
            }
            Instruction::Charge { slots, payer } => round.owed.push((*payer, *slots)),
            Instruction::If { condition, then, otherwise } => self.spread_branch(*condition, [then, otherwise], round),
            Instruction::Block(label, body) => {
                self.resume_after(Some(*label), round, |code, round| code.spread_block(body, round))
            }
            Instruction::Exit(label) => {
                let leaving = self.read(round.active);
                self.leave_block(*label, leaving, round);
                let none = self.lanes_from(|_| 0);
                self.define(round.active, [none; PACKS]);
            }
            Instruction::Loop(body) => self.spread_loop(body, round),
            &Instruction::For { counter, first, step, trips, ref body } => {
                self.spread_for(&Counted { counter, first, step, trips, body }, round)
            }
            _ => unreachable!("the loop suits lanes"),
        }
    }

    /// The lanes that exit to a label do not go on after anything that lies inside its block.
    fn leave_block(&mut self, label: Label, leaving: Packs<Value>, round: &Round) {
        for (_, resuming) in round.resuming.iter().rev().take_while(|(own, _)| *own != Some(label)) {
            let before = self.read(*resuming);
            let after = std::array::from_fn(|pack| self.ins().band_not(before[pack], leaving[pack]));
            self.define(*resuming, after);
        }
    }

    /// Emits code under a mask.
    fn resume_after(
        &mut self,
        label: Option<Label>,
        round: &mut Round<'a>,
        emit: impl FnOnce(&mut Self, &mut Round<'a>),
    ) {
        let (resuming, entering) =
            ([(); PACKS].map(|()| self.builder.declare_var(types::I32X4)), self.read(round.active));
        self.define(resuming, entering);
        round.resuming.push((label, resuming));
        let was_masked = std::mem::replace(&mut round.is_masked, true);
        emit(self, round);
        round.is_masked = was_masked;
        round.resuming.pop();
        let resumed = self.read(resuming);
        self.define(round.active, resumed);
    }

    fn spread_branch(&mut self, condition: Reg, arms: [&'a [Instruction]; 2], round: &mut Round<'a>) {
        let (holds, active) = (self.packs(condition, round), self.read(round.active));
        let taken: Packs<Value> = std::array::from_fn(|pack| self.ins().band(active[pack], holds[pack]));
        let passed: Packs<Value> = std::array::from_fn(|pack| self.ins().band_not(active[pack], holds[pack]));
        // The test of a `while`.
        if let [[], [Instruction::Exit(label)]] = arms {
            self.leave_block(*label, passed, round);
            return self.define(round.active, taken);
        }
        self.resume_after(None, round, |code, round| {
            for (arm, mask) in arms.into_iter().zip([taken, passed]) {
                code.define(round.active, mask);
                code.spread_block(arm, round);
            }
        });
    }

    fn any_active(&mut self, round: &Round) -> Value {
        let any = self.read(round.active).into_iter().reduce(|a, b| self.ins().bor(a, b)).expect("there is a pack");
        self.ins().vhigh_bits(types::I32, any)
    }

    fn spend_patience(&mut self, trips: Value, round: &Round) {
        let left = self.builder.use_var(round.patience);
        let has_enough = self.ins().icmp(IntCC::UnsignedLessThanOrEqual, trips, left);
        self.unless(has_enough, round.dropped);
        let left = self.ins().isub(left, trips);
        self.builder.def_var(round.patience, left);
    }

    fn spread_loop(&mut self, body: &'a [Instruction], round: &mut Round<'a>) {
        let [head, after] = [(); 2].map(|()| self.new_block());
        self.enter(head);
        let one = self.int(1);
        self.spend_patience(one, round);
        self.spread_block(body, round);
        let any = self.any_active(round);
        self.ins().brif(any, head, &[], after, &[]);
        self.builder.switch_to_block(after);
    }

    fn spread_for(&mut self, counted: &Counted<'a>, round: &mut Round<'a>) {
        let ([head, after], trips) = ([(); 2].map(|()| self.new_block()), self.get(counted.trips));
        let (trip, zero) = (self.builder.declare_var(types::I64), self.int(0));
        self.builder.def_var(trip, zero);
        // A long loop in a rare branch must not run in every round.
        if round.is_masked {
            let any = self.any_active(round);
            self.unless(any, after);
        }
        self.spend_patience(trips, round);
        self.unless(trips, after);
        self.enter(head);
        let number = self.builder.use_var(trip);
        self.set_counter(counted, number);
        self.spread_block(counted.body, round);
        if counted.body.iter().any(kernel::leaves) {
            let any = self.any_active(round);
            self.unless(any, after);
        }
        let next = self.ins().iadd_imm_u(number, 1);
        self.builder.def_var(trip, next);
        let more = self.ins().icmp(IntCC::NotEqual, next, trips);
        self.ins().brif(more, head, &[], after, &[]);
        self.builder.switch_to_block(after);
    }

    fn pay(&mut self, round: &mut Round) {
        if round.owed.is_empty() {
            return;
        }
        let mut count = self.int(if round.is_masked { 0 } else { WIDTH });
        for mask in self.read(round.active).into_iter().filter(|_| round.is_masked) {
            let bits = self.ins().vhigh_bits(types::I64, mask);
            let own = self.ins().popcnt(bits);
            count = self.ins().iadd(count, own);
        }
        let all = self.ins().imul_imm_u(count, round.owed.iter().map(|&(_, slots)| slots as i64).sum::<i64>());
        self.add_slots(all);
        for (payer, slots) in round.owed.drain(..) {
            let slots = self.ins().imul_imm_u(count, slots as i64);
            self.itemise(payer, slots);
        }
    }

    fn load_lanes(&mut self, element: &Element, nest: &Nest) -> Packs<Value> {
        let dtype = self.kernel.arrays[element.array].dtype;
        let index: Vec<Value> = element.index.iter().map(|&reg| self.get(reg)).collect();
        let first = self.locate_at(element, &index).data;
        let steps: Vec<i64> = element.index.iter().filter_map(|&reg| nest.step(reg)).collect();
        let last = steps.len() - 1;
        if steps[..last].iter().all(|&step| step == 0)
            && steps[last] == 1
            && self.known_stride(element.array, last) == Some(1)
        {
            return std::array::from_fn(|pack| self.ins().load(lanes_of(dtype), DATA, first, 16 * pack as i32));
        }
        let steps: Vec<Value> = steps.into_iter().map(|step| self.int(step)).collect();
        let (stride, mut address) = (self.distances(element, &steps).0, first);
        let mut next = |code: &mut Self| {
            let value = code.ins().load(type_of(dtype), DATA, address, 0);
            address = code.advance(address, stride, 4);
            value
        };
        std::array::from_fn(|_| {
            let value = next(self);
            (1..LANES as u8).fold(self.ins().splat(lanes_of(dtype), value), |lanes, lane| {
                let value = next(self);
                self.ins().insertlane(lanes, value, lane)
            })
        })
    }

    /// Trip by trip, as the scalar loop would, since a worker race may yet be found here.
    fn store_lanes(&mut self, round: &Round<'a>) {
        let mut indices = Vec::new();
        for &reg in round.stores.iter().flat_map(|(_, element, _)| &element.index) {
            indices.push((reg, self.get(reg), round.nest.step(reg).expect("an index is even")));
        }
        for lane in 0..WIDTH {
            for &(reg, first, step) in &indices {
                let index = self.ins().iadd_imm_s(first, lane * step);
                self.set(reg, index);
            }
            for &(instruction, element, values) in &round.stores {
                let dtype = self.kernel.arrays[element.array].dtype;
                let mut value = self.ins().extractlane(values[(lane / LANES) as usize], (lane % LANES) as u8);
                if dtype == Dtype::Bool {
                    value = self.ins().ineg(value);
                }
                if !dtype.is_float() {
                    value = self.resize(value, false, type_of(dtype));
                }
                self.store(element, value, instruction, None);
            }
        }
    }
}
