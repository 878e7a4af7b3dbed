//! A kernel's instructions, one by one, as Cranelift's.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{AbiParam, Block, Function, InstBuilder, MemFlagsData, Signature, Type, Value, types};
use cranelift_codegen::isa::TargetIsa;
use cranelift_frontend::{FuncInstBuilder, FunctionBuilder, FunctionBuilderContext, Variable};
use rustc_hash::FxHashMap;

use super::Variant;
use super::access::Bound;
use super::budget::Budget;
use super::hoist::Plan;
use super::runtime::{self, Frame};
use crate::kernel::{self, Instruction, Kernel, Label, Origin, Reg};
use crate::scalar::Dtype;

/// Rounds of loops between two looks at whether the kernel must stop.
const FUEL: i64 = 1 << 16;
const LOADED_FLOATS: usize = 32;

/// Makes machine code callable, and gives its address.
type PlaceCode<'a> = &'a mut dyn FnMut(&[u8]) -> Option<usize>;

#[derive(Clone, Copy)]
enum Register {
    Variable(Variable),
    /// None until it is set.
    Value(Option<Value>),
}

pub(super) struct Translator<'a> {
    pub builder: FunctionBuilder<'a>,
    pub kernel: &'a Kernel,
    pub variant: Variant,
    pub vectors: bool,
    /// None without AVX2.
    pub place_wide_code: Option<PlaceCode<'a>>,
    pub frame: Value,
    /// An `f16` is held as the `f32` of the same value.
    registers: Vec<Register>,
    pub budget: Budget,
    /// How many instructions set each register.
    pub assignments: Vec<u32>,
    pub constants: FxHashMap<Reg, u64>,
    /// Some `f32` constants, loaded once. Cranelift would make them anew at each use, even in a loop.
    floats: FxHashMap<u64, Value>,
    pub slots: Variable,
    fuel: Variable,
    labels: FxHashMap<Label, Block>,
    leave: Block,
    detour: usize,
    /// For each array that is no list, what its binding says.
    pub bound: Vec<Option<Bound>>,
    /// Whether the code that is being emitted is seldom reached.
    pub is_cold: bool,
}

pub(super) fn translate(
    function: &mut Function,
    isa: &dyn TargetIsa,
    detour: usize,
    place_code: PlaceCode,
    kernel: &Kernel,
    variant: Variant,
) {
    let (mut scratch, vectors) = (FunctionBuilderContext::new(), super::lanes::is_available(isa));
    let mut builder = FunctionBuilder::new(function, &mut scratch);
    let (entry, leave) = (builder.create_block(), builder.create_block());
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    let frame = builder.block_params(entry)[0];
    let (slots, fuel) = (builder.declare_var(types::I64), builder.declare_var(types::I64));
    let assignments = kernel::assignments(&kernel.body, kernel.registers.len());
    let budget = Budget::of(kernel, &assignments);
    let declare = |reg| match budget.needs_variable(reg) {
        true => Register::Variable(builder.declare_var(type_of(kernel.dtype(reg)))),
        false => Register::Value(None),
    };
    let registers = (0..kernel.registers.len() as u32).map(Reg).map(declare).collect();
    let mut constants = FxHashMap::default();
    kernel::visit(&kernel.body, &mut |instruction| {
        if let Instruction::Set(reg, kernel::Value::Constant(bits)) = instruction {
            constants.insert(*reg, *bits);
        }
    });
    let labels = FxHashMap::default();
    let mut code = Translator {
        builder,
        kernel,
        variant,
        vectors,
        place_wide_code: super::wide::is_available(isa).then_some(place_code),
        frame,
        registers,
        budget,
        assignments,
        constants,
        slots,
        fuel,
        labels,
        leave,
        detour,
        bound: Vec::new(),
        is_cold: false,
        floats: FxHashMap::default(),
    };
    code.bound = (0..kernel.arrays.len())
        .map(|array| (!kernel.arrays[array].is_list()).then(|| code.read_binding(array, None)))
        .collect();

    for (variable, value) in [(slots, 0), (fuel, FUEL)] {
        let value = code.int(value);
        code.builder.def_var(variable, value);
    }
    for parameter in (0..kernel.parameters as u32).map(Reg) {
        let registers = code.fixed(frame, offset_of!(Frame, registers));
        let value = code.load_element(kernel.dtype(parameter), registers, 8 * parameter.0 as i32);
        code.set(parameter, value);
    }
    kernel::visit(&kernel.body, &mut |instruction| {
        if let Instruction::Set(reg, kernel::Value::Constant(bits)) = instruction
            && kernel.dtype(*reg) == Dtype::F32
            && code.floats.len() < LOADED_FLOATS
        {
            let address = code.int(std::ptr::from_ref(bits).expose_provenance() as i64);
            let value = code.load_element(Dtype::F32, address, 0);
            code.floats.entry(*bits).or_insert(value);
        }
    });
    code.block(&kernel.body, None);
    code.store_slots();
    code.ins().jump(leave, &[]);
    code.builder.switch_to_block(leave);
    code.ins().return_(&[]);
    code.builder.seal_all_blocks();
    code.builder.finalize(isa.frontend_config());
}

pub(super) fn type_of(dtype: Dtype) -> Type {
    if dtype.is_float() {
        types::F32
    } else {
        Type::int_with_byte_size(dtype.size() as u16).expect("an integer's size")
    }
}

/// For an element, which need not be aligned as a vector is.
pub(super) const DATA: MemFlagsData = MemFlagsData::new().with_notrap();

impl<'a> Translator<'a> {
    pub fn ins(&mut self) -> FuncInstBuilder<'_, 'a> {
        self.builder.ins()
    }

    pub fn int(&mut self, value: i64) -> Value {
        self.ins().iconst(types::I64, value)
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.builder.func.dfg.value_type(value)
    }

    pub fn get(&mut self, reg: Reg) -> Value {
        match self.registers[reg.0 as usize] {
            Register::Variable(variable) => self.builder.use_var(variable),
            Register::Value(value) => value.expect("the register is set before each use"),
        }
    }

    pub fn set(&mut self, reg: Reg, value: Value) {
        match &mut self.registers[reg.0 as usize] {
            Register::Variable(variable) => self.builder.def_var(*variable, value),
            Register::Value(own) => *own = Some(value),
        }
    }

    /// A word that does not change while the kernel runs.
    pub fn fixed(&mut self, base: Value, offset: usize) -> Value {
        self.ins().load(types::I64, MemFlagsData::trusted().with_readonly(), base, offset as i32)
    }

    pub fn new_block(&mut self) -> Block {
        let block = self.builder.create_block();
        if self.is_cold {
            self.builder.set_cold_block(block);
        }
        block
    }

    /// Jumps to `block`, and goes on there.
    pub fn enter(&mut self, block: Block) {
        self.ins().jump(block, &[]);
        self.builder.switch_to_block(block);
    }

    /// Goes on if the condition holds, and otherwise jumps.
    pub fn unless(&mut self, condition: Value, otherwise: Block) {
        // Cranelift puts a branch's second target right after it.
        let (next, fails) = (self.new_block(), self.ins().icmp_imm_u(IntCC::Equal, condition, 0));
        self.ins().brif(fails, otherwise, &[], next, &[]);
        self.builder.switch_to_block(next);
    }

    pub fn call(&mut self, address: *const (), arguments: &[Value], result: Option<Type>) -> Option<Value> {
        let mut signature = Signature::new(self.builder.func.signature.call_conv);
        signature.params.extend(arguments.iter().map(|&argument| AbiParam::new(self.type_of(argument))));
        signature.returns.extend(result.map(AbiParam::new));
        let (signature, callee) =
            (self.builder.import_signature(signature), self.int(address.expose_provenance() as i64));
        let call = self.ins().call_indirect(signature, callee, arguments);
        self.builder.inst_results(call).first().copied()
    }

    pub fn add_slots(&mut self, more: Value) {
        let slots = self.builder.use_var(self.slots);
        let slots = self.ins().iadd(slots, more);
        self.builder.def_var(self.slots, slots);
    }

    /// Adds to the slots of a statement, if they are wanted.
    pub fn itemise(&mut self, payer: usize, more: Value) {
        if self.variant.itemises {
            let (all, at) = (self.fixed(self.frame, offset_of!(Frame, by_payer)), 8 * payer as i32);
            let slots = self.ins().load(types::I64, MemFlagsData::trusted(), all, at);
            let slots = self.ins().iadd(slots, more);
            self.ins().store(MemFlagsData::trusted(), slots, all, at);
        }
    }

    fn store_slots(&mut self) {
        let (slots, frame) = (self.builder.use_var(self.slots), self.frame);
        self.ins().store(MemFlagsData::trusted(), slots, frame, offset_of!(Frame, slots) as i32);
    }

    /// Has the interpreter run an instruction, and gives whether it faulted.
    fn interpret(&mut self, instruction: &Instruction) -> Value {
        let mut needed = instruction.reads();
        if let Origin::ElementWise { counters } = &self.kernel.origin {
            needed.extend_from_slice(counters);
        }
        let registers = self.fixed(self.frame, offset_of!(Frame, registers));
        for reg in needed {
            let value = self.get(reg);
            let bits = self.bits_of(self.kernel.dtype(reg), value);
            self.ins().store(MemFlagsData::trusted(), bits, registers, 8 * reg.0 as i32);
        }
        self.call_out(std::ptr::from_ref(instruction).expose_provenance())
    }

    /// Calls [`runtime::interpret`], and gives whether the kernel must stop.
    fn call_out(&mut self, instruction: usize) -> Value {
        self.store_slots();
        let [detour, instruction] = [self.detour, instruction].map(|address| self.int(address as i64));
        let (signature, frame) = (self.builder.import_signature(super::detour_signature()), self.frame);
        self.ins().call_indirect(signature, detour, &[frame, instruction]);
        self.ins().load(types::I8, MemFlagsData::trusted(), frame, offset_of!(Frame, stopped) as i32)
    }

    fn leave_if(&mut self, faulted: Value) {
        let (next, leave) = (self.new_block(), self.leave);
        self.ins().brif(faulted, leave, &[], next, &[]);
        self.builder.switch_to_block(next);
    }

    /// Goes on if the condition holds. Otherwise the instruction faults, and the interpreter says how.
    pub fn require(&mut self, condition: Value, instruction: &Instruction) {
        let (next, fault, leave) = (self.new_block(), self.new_block(), self.leave);
        self.builder.set_cold_block(fault);
        self.ins().brif(condition, next, &[], fault, &[]);
        self.builder.switch_to_block(fault);
        self.interpret(instruction);
        self.ins().jump(leave, &[]);
        self.builder.switch_to_block(next);
    }

    /// Accounts for some rounds of a loop, and now and then asks whether to stop.
    pub fn poll(&mut self, rounds: Value) {
        let fuel = self.builder.use_var(self.fuel);
        let fuel = self.ins().isub(fuel, rounds);
        self.builder.def_var(self.fuel, fuel);
        let (next, ask) = (self.new_block(), self.new_block());
        self.builder.set_cold_block(ask);
        let left = self.ins().icmp_imm_s(IntCC::SignedGreaterThan, fuel, 0);
        self.ins().brif(left, next, &[], ask, &[]);
        self.builder.switch_to_block(ask);
        let stop = self.call_out(0);
        let full = self.int(FUEL);
        self.builder.def_var(self.fuel, full);
        let leave = self.leave;
        self.ins().brif(stop, leave, &[], next, &[]);
        self.builder.switch_to_block(next);
    }

    /// `plan` says what has been done before the loop that the instructions are in.
    pub fn block(&mut self, body: &'a [Instruction], plan: Option<&Plan>) {
        for instruction in body.iter().filter(|instruction| !plan.is_some_and(|plan| plan.is_done(instruction))) {
            self.instruction(instruction, plan);
        }
    }

    pub fn instruction(&mut self, instruction: &'a Instruction, plan: Option<&Plan>) {
        match instruction {
            Instruction::Set(reg, value) => {
                let value = self.value(*value, self.kernel.dtype(*reg));
                self.set(*reg, value);
            }
            Instruction::Load(reg, element) => {
                let value = self.load(element, instruction, plan);
                self.set(*reg, value);
            }
            Instruction::Store(element, reg) => {
                let value = self.get(*reg);
                self.store(element, value, instruction, plan);
            }
            Instruction::Copy { to, from } if self.is_plain(from.array) => {
                let value = self.load(from, instruction, plan);
                self.store(to, value, instruction, plan);
            }
            Instruction::Move { to, from } if self.can_move(to, from) => self.move_run(to, from),
            Instruction::Fill { array, value } if self.can_fill(*array) => self.fill(*array, *value),
            Instruction::Copy { .. }
            | Instruction::Move { .. }
            | Instruction::MatmulAdd(_)
            | Instruction::Fill { .. }
            | Instruction::Report(_) => {
                let faulted = self.interpret(instruction);
                self.leave_if(faulted);
            }
            Instruction::Check { index, bound, .. } => {
                let (index, bound) = (self.get(*index), self.get(*bound));
                let inside = self.ins().icmp(IntCC::UnsignedLessThan, index, bound);
                self.require(inside, instruction);
            }
            Instruction::Require { holds, .. } => {
                let holds = self.get(*holds);
                self.require(holds, instruction);
            }
            Instruction::Charge { slots, payer } => {
                let slots = self.int(*slots as i64);
                self.add_slots(slots);
                self.itemise(*payer, slots);
            }
            Instruction::ChargeBy { slots, payer } => {
                let slots = self.get(*slots);
                self.add_slots(slots);
                payer.iter().for_each(|&payer| self.itemise(payer, slots));
            }
            Instruction::If { condition, then, otherwise }
                if then.is_empty()
                    && let [Instruction::Exit(label)] = &otherwise[..] =>
            {
                let (condition, leaving) = (self.get(*condition), self.builder.create_block());
                let (next, target) = (self.new_block(), self.labels[label]);
                self.builder.set_cold_block(leaving);
                self.ins().brif(condition, next, &[], leaving, &[]);
                self.builder.switch_to_block(leaving);
                self.ins().jump(target, &[]);
                self.builder.switch_to_block(next);
            }
            Instruction::If { condition, then, otherwise } => {
                let [taken, other, after] = [(); 3].map(|()| self.new_block());
                let condition = self.get(*condition);
                self.ins().brif(condition, taken, &[], other, &[]);
                for (block, body) in [(taken, then), (other, otherwise)] {
                    self.builder.switch_to_block(block);
                    self.block(body, plan);
                    self.ins().jump(after, &[]);
                }
                self.builder.switch_to_block(after);
            }
            Instruction::For { counter, first, step, trips, body } => self.counted_loop(&super::loops::Counted {
                counter: *counter,
                first: *first,
                step: *step,
                trips: *trips,
                body,
            }),
            Instruction::Loop(body) => {
                let head = self.new_block();
                self.enter(head);
                self.block(body, None);
                let one = self.int(1);
                self.poll(one);
                self.jump_away(head);
            }
            Instruction::Block(label, body) => {
                let after = self.new_block();
                self.labels.insert(*label, after);
                self.block(body, plan);
                self.enter(after);
            }
            Instruction::Exit(label) => self.jump_away(self.labels[label]),
        }
    }

    /// What follows the jump is never reached.
    fn jump_away(&mut self, target: Block) {
        self.ins().jump(target, &[]);
        let unreached = self.new_block();
        self.builder.switch_to_block(unreached);
    }

    pub fn value(&mut self, value: kernel::Value, dtype: Dtype) -> Value {
        use kernel::Value as V;
        match value {
            V::Constant(bits)
                if dtype == Dtype::F32
                    && let Some(&value) = self.floats.get(&bits) =>
            {
                value
            }
            V::Constant(bits) => self.constant(dtype, bits),
            V::Copy(a) => self.get(a),
            V::Unary(op, a) => {
                let x = self.get(a);
                self.unary(op, self.kernel.dtype(a), x)
            }
            V::Binary(op, a, b) => {
                let (x, y) = (self.get(a), self.get(b));
                self.binary(op, self.kernel.dtype(a), x, y, self.constants.get(&b).copied())
            }
            V::Cast(a) => {
                let x = self.get(a);
                self.cast(self.kernel.dtype(a), dtype, x)
            }
            V::Select(condition, a, b) => {
                let [condition, x, y] = [condition, a, b].map(|reg| self.get(reg));
                self.ins().select(condition, x, y)
            }
            V::Dim { array, item, axis } => self.size_of_axis(array, item, axis),
            V::Items(array) => {
                let firsts = self.fixed(self.frame, offset_of!(Frame, firsts));
                let [first, end] = [array, array + 1].map(|index| self.fixed(firsts, 8 * index));
                self.ins().isub(end, first)
            }
            V::WorkerId | V::TileId => {
                let field = if value == V::TileId { offset_of!(Frame, tile) } else { offset_of!(Frame, worker) };
                let id = self.fixed(self.frame, field);
                self.ins().ireduce(types::I32, id)
            }
            V::PartStart(arguments) => {
                let arguments = arguments.map(|reg| self.get(reg));
                self.call(runtime::part_start as _, &arguments, Some(types::I64)).expect("it has a result")
            }
        }
    }
}
