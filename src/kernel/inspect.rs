//! Walking instructions, and the registers that each reads and sets.

use smallvec::SmallVec;

use super::{Element, Instruction, Part, Reg, Report, Value, Word};

type Regs = SmallVec<[Reg; 4]>;

/// Visits every instruction, outer ones first.
pub fn visit<'a>(body: &'a [Instruction], visitor: &mut impl FnMut(&'a Instruction)) {
    for instruction in body {
        visitor(instruction);
        instruction.blocks().into_iter().for_each(|block| visit(block, visitor));
    }
}

/// How many instructions set each register.
pub fn assignments(body: &[Instruction], registers: usize) -> Vec<u32> {
    let mut counts = vec![0; registers];
    visit(body, &mut |instruction| instruction.sets().into_iter().for_each(|reg| counts[reg.0 as usize] += 1));
    counts
}

/// Whether it may jump to a block that is outside it.
pub fn leaves(instruction: &Instruction) -> bool {
    let (mut own, mut leaves) = (Vec::new(), false);
    visit(std::slice::from_ref(instruction), &mut |inner| match inner {
        Instruction::Block(label, _) => own.push(*label),
        Instruction::Exit(label) => leaves |= !own.contains(label),
        _ => {}
    });
    leaves
}

impl Instruction {
    /// The instructions nested in this one.
    pub fn blocks(&self) -> [&[Instruction]; 2] {
        match self {
            Instruction::If { then, otherwise, .. } => [then, otherwise],
            Instruction::For { body, .. } | Instruction::Loop(body) | Instruction::Block(_, body) => [body, &[]],
            _ => [&[], &[]],
        }
    }

    /// Whether it branches, loops or jumps, even if its blocks are empty.
    pub fn is_control_flow(&self) -> bool {
        use Instruction::{Block, Exit, For, If, Loop};
        matches!(self, If { .. } | For { .. } | Loop(_) | Block(..) | Exit(_))
    }

    pub fn sets(&self) -> Option<Reg> {
        match self {
            Instruction::Set(reg, _) | Instruction::Load(reg, _) | Instruction::For { counter: reg, .. } => Some(*reg),
            _ => None,
        }
    }

    /// The single elements that it touches, and whether it writes each.
    pub fn accesses(&self) -> SmallVec<[(&Element, bool); 2]> {
        match self {
            Instruction::Load(_, element) => [(element, false)][..].into(),
            Instruction::Store(element, _) => [(element, true)][..].into(),
            Instruction::Copy { to, from } => [(from, false), (to, true)].into(),
            _ => SmallVec::new(),
        }
    }

    /// Without those of the instructions nested in it.
    pub fn reads(&self) -> Regs {
        match self {
            Instruction::Set(_, value) => value.reads(),
            Instruction::Load(_, element) => element.reads().collect(),
            Instruction::Store(element, value) => element.reads().chain([*value]).collect(),
            Instruction::Copy { to, from } => to.reads().chain(from.reads()).collect(),
            Instruction::Move { to, from } => to.reads().chain(from.reads()).collect(),
            Instruction::MatmulAdd(parts) => parts.iter().flat_map(Part::reads).collect(),
            Instruction::Check { index, bound, fault } => fault.reads().chain([*index, *bound]).collect(),
            Instruction::Require { holds, fault } => fault.reads().chain([*holds]).collect(),
            Instruction::Report(report) => report.reads().collect(),
            Instruction::Fill { value: reg, .. }
            | Instruction::ChargeBy { slots: reg, .. }
            | Instruction::If { condition: reg, .. } => [*reg][..].into(),
            Instruction::For { first, step, trips, .. } => [*first, *step, *trips][..].into(),
            Instruction::Charge { .. } | Instruction::Loop(_) | Instruction::Block(..) | Instruction::Exit(_) => {
                Regs::new()
            }
        }
    }
}

impl Value {
    pub fn reads(self) -> Regs {
        match self {
            Value::Constant(_) | Value::Items(_) | Value::WorkerId | Value::TileId => Regs::new(),
            Value::Copy(a) | Value::Unary(_, a) | Value::Cast(a) => [a][..].into(),
            Value::Binary(_, a, b) => [a, b][..].into(),
            Value::Select(condition, a, b) => [condition, a, b][..].into(),
            Value::Dim { item, .. } => item.into_iter().collect(),
            Value::PartStart(arguments) => arguments.into(),
        }
    }
}

impl Element {
    fn reads(&self) -> impl Iterator<Item = Reg> {
        self.index.iter().copied().chain(self.item)
    }
}

impl Part {
    fn reads(&self) -> impl Iterator<Item = Reg> {
        self.first.reads().chain(self.axes.iter().flat_map(|axis| axis.step.into_iter().chain([axis.count])))
    }
}

impl Report {
    fn reads(&self) -> impl Iterator<Item = Reg> {
        self.words.iter().flat_map(|word| match word {
            Word::Text(_) | Word::List(_) => Regs::new(),
            Word::Scalar(reg) => [*reg][..].into(),
            Word::Element(element) => element.reads().collect(),
            Word::Part(part) => part.reads().collect(),
        })
    }
}
