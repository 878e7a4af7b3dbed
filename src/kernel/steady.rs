//! Whether the data can steer a kernel.

use super::{ArrayKind, Instruction, Kernel, Reg, Value, visit};

/// Whether every branch, count, index and check depends on sizes, fixed fields and counters alone, and nothing is
/// printed or depends on the tile. Then a vertex that has run once on written inputs takes the same slots, without a
/// fault, every time.
pub(super) fn is_steady(kernel: &Kernel) -> bool {
    let is_data = spread(kernel, |instruction| match instruction {
        Instruction::Load(reg, element) => {
            (!matches!(kernel.arrays[element.array].kind, ArrayKind::Table { .. })).then_some(*reg)
        }
        _ => None,
    });
    let mut is_steady = true;
    visit(&kernel.body, &mut |instruction| {
        let steering: &[Reg] = match instruction {
            Instruction::Report(_) | Instruction::Set(_, Value::TileId) => return is_steady = false,
            Instruction::Check { index, bound, .. } => &[*index, *bound],
            Instruction::Require { holds, .. } => &[*holds],
            Instruction::If { .. } | Instruction::For { .. } | Instruction::ChargeBy { .. } => &instruction.reads(),
            Instruction::Set(..)
            | Instruction::Load(..)
            | Instruction::Store(..)
            | Instruction::Copy { .. }
            | Instruction::Move { .. }
            | Instruction::MatmulAdd(_)
            | Instruction::Fill { .. }
            | Instruction::Charge { .. }
            | Instruction::Loop(_)
            | Instruction::Block(..)
            | Instruction::Exit(_) => &[],
        };
        is_steady &= !steering.iter().any(|reg| is_data[reg.0 as usize]);
    });
    is_steady
}

/// For each register, whether `seed` names it, or it is computed from one that `seed` names.
pub(super) fn spread(kernel: &Kernel, seed: impl Fn(&Instruction) -> Option<Reg>) -> Vec<bool> {
    let (mut users, mut open) = (vec![Vec::new(); kernel.registers.len()], Vec::new());
    visit(&kernel.body, &mut |instruction| {
        open.extend(seed(instruction));
        if let Instruction::Set(reg, value) = instruction {
            value.reads().into_iter().for_each(|read| users[read.0 as usize].push(*reg));
        }
    });
    let mut reached = vec![false; kernel.registers.len()];
    while let Some(reg) = open.pop() {
        reached[reg.0 as usize] = true;
        open.append(&mut users[reg.0 as usize]);
    }
    reached
}
