//! `for` loops. An innermost one is emitted up to three times: in vectors, without its checks, and with them.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Block, InstBuilder, Value, types};
use cranelift_frontend::Variable;

use super::hoist::Plan;
use super::runtime::Frame;
use super::translate::{Translator, type_of};
use crate::kernel::{self, Instruction, Reg};

/// A loop of more trips than this is checked, so that it can be interrupted.
const MOST_UNCHECKED: i64 = 1 << 26;

/// A body with no more instructions left than this is unrolled.
const MOST_UNROLLED: usize = 24;

pub(super) struct Counted<'a> {
    pub counter: Reg,
    pub first: Reg,
    pub step: Reg,
    pub trips: Reg,
    pub body: &'a [Instruction],
}

impl<'a> Translator<'a> {
    pub fn counted_loop(&mut self, counted: &Counted<'a>) {
        let (after, trips) = (self.new_block(), self.get(counted.trips));
        self.unless(trips, after);
        let mut is_innermost = true;
        kernel::visit(counted.body, &mut |inner| {
            is_innermost &= !matches!(inner, Instruction::For { .. } | Instruction::Loop(_))
        });
        let (was_cold, is_optimised) = (self.is_cold, self.budget.optimises(counted.counter));
        if is_optimised && is_innermost {
            let checked = self.new_block();
            self.builder.set_cold_block(checked);
            self.unchecked_loop(counted, checked, after);
            self.builder.switch_to_block(checked);
            self.is_cold = true;
        }
        let (trip, zero) = (self.builder.declare_var(types::I64), self.int(0));
        self.builder.def_var(trip, zero);
        if is_optimised && !is_innermost && self.vectors {
            self.spread_rounds(counted, trip, after);
        }
        self.rounds(counted, trip, None, after);
        self.is_cold = was_cold;
        self.builder.switch_to_block(after);
    }

    fn unchecked_loop(&mut self, counted: &Counted<'a>, checked: Block, after: Block) {
        let trips = self.get(counted.trips);
        let is_short = self.ins().icmp_imm_u(IntCC::UnsignedLessThanOrEqual, trips, MOST_UNCHECKED);
        self.unless(is_short, checked);
        let mut plan = self.hoist(counted, checked);

        // Where every trip costs the same, all are charged at once. That may not pass the allowance before its time.
        if !counted.body.iter().any(|each| each.is_control_flow() || matches!(each, Instruction::ChargeBy { .. })) {
            let mut each_trip = 0;
            for instruction in counted.body {
                if let Instruction::Charge { slots, .. } = instruction {
                    each_trip += *slots as i64;
                    plan.finish(instruction);
                }
            }
            if each_trip > 0 {
                let (all, slots) = (self.ins().imul_imm_u(trips, each_trip), self.builder.use_var(self.slots));
                let (total, allowance) =
                    (self.ins().iadd(slots, all), self.fixed(self.frame, offset_of!(Frame, allowance)));
                let is_allowed = self.ins().icmp(IntCC::UnsignedLessThanOrEqual, total, allowance);
                self.unless(is_allowed, checked);
                self.builder.def_var(self.slots, total);
                for instruction in counted.body {
                    if let Instruction::Charge { slots, payer } = instruction {
                        let all = self.ins().imul_imm_u(trips, *slots as i64);
                        self.itemise(*payer, all);
                    }
                }
            }
        }
        self.poll(trips);
        let zero = self.int(0);
        self.builder.def_var(plan.trip, zero);
        if self.vectors && self.can_vectorise(counted, &plan) {
            self.vector_rounds(counted, &mut plan);
        } else if plan.count_left(counted.body) <= MOST_UNROLLED {
            self.unrolled_rounds(counted, &plan);
        }
        let trip = self.builder.use_var(plan.trip);
        let more = self.ins().icmp(IntCC::NotEqual, trip, trips);
        self.unless(more, after);
        self.rounds(counted, plan.trip, Some(&plan), after);
    }

    /// Runs the trips four at a time, and leaves `plan.trip` at the first that is left.
    fn unrolled_rounds(&mut self, counted: &Counted<'a>, plan: &Plan) {
        let (head, rest, trips) = (self.new_block(), self.new_block(), self.get(counted.trips));
        let whole = self.ins().band_imm_s(trips, -4);
        self.unless(whole, rest);
        self.enter(head);
        let first = self.builder.use_var(plan.trip);
        let mut next = first;
        for copy in 1..=4 {
            self.round(counted, next, Some(plan));
            next = self.ins().iadd_imm_u(first, copy);
            self.builder.def_var(plan.trip, next);
        }
        let more = self.ins().icmp(IntCC::NotEqual, next, whole);
        self.ins().brif(more, head, &[], rest, &[]);
        self.builder.switch_to_block(rest);
    }

    fn round(&mut self, counted: &Counted<'a>, number: Value, plan: Option<&Plan>) {
        self.set_counter(counted, number);
        self.block(counted.body, plan);
    }

    pub fn set_counter(&mut self, counted: &Counted, number: Value) {
        let [first, step] = [counted.first, counted.step].map(|reg| self.get(reg));
        let narrow = self.resize(number, false, type_of(self.kernel.dtype(counted.counter)));
        let distance = self.ins().imul(narrow, step);
        let counter = self.ins().iadd(first, distance);
        self.set(counted.counter, counter);
    }

    /// The trips from `trip` on, of which there is one at least.
    fn rounds(&mut self, counted: &Counted<'a>, trip: Variable, plan: Option<&Plan>, after: Block) {
        let (head, trips) = (self.new_block(), self.get(counted.trips));
        self.enter(head);
        let number = self.builder.use_var(trip);
        self.round(counted, number, plan);
        if plan.is_none() {
            let one = self.int(1);
            self.poll(one);
        }
        let next = self.ins().iadd_imm_u(number, 1);
        self.builder.def_var(trip, next);
        let more = self.ins().icmp(IntCC::NotEqual, next, trips);
        self.ins().brif(more, head, &[], after, &[]);
    }
}
