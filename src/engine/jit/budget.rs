//! Keeps the time to compile a kernel in proportion to its length.
//!
//! An optimised loop is emitted several times over, so its registers must be Cranelift's variables, and each of those
//! takes time and memory for every block of the function. So only so much of a kernel is optimised, and the registers of
//! the rest are plain values wherever they can be.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use crate::kernel::{self, Instruction, Kernel, Origin, Reg};

/// The instructions of a kernel that may be in optimised loops.
const MOST_OPTIMISED: usize = 4000;

pub(super) struct Budget {
    /// The counters of the loops that are optimised.
    optimised: FxHashSet<Reg>,
    needs_variable: Vec<bool>,
}

struct Loop {
    counter: Reg,
    depth: usize,
    /// Its instructions, without those of the loops in it.
    own: usize,
}

impl Budget {
    /// `assignments` counts the instructions that set each register.
    pub fn of(kernel: &Kernel, assignments: &[u32]) -> Budget {
        let mut loops = Vec::new();
        find_loops(&kernel.body, 0, &mut loops);
        // The deepest are likely to be the hottest.
        loops.sort_by_key(|each| Reverse(each.depth));
        let mut spent = 0;
        let afforded = loops.iter().take_while(|each| {
            spent += each.own;
            spent <= MOST_OPTIMISED
        });
        let mut budget = Budget {
            optimised: afforded.map(|each| each.counter).collect(),
            needs_variable: assignments.iter().map(|&count| count != 1).collect(),
        };
        budget.needs_variable[..kernel.parameters].fill(true);
        // A fault reports these, wherever it is.
        if let Origin::ElementWise { counters } = &kernel.origin {
            counters.iter().for_each(|counter| budget.needs_variable[counter.0 as usize] = true);
        }
        budget.find_variables(&kernel.body, &mut vec![false; assignments.len()]);
        budget
    }

    pub fn optimises(&self, counter: Reg) -> bool {
        self.optimised.contains(&counter)
    }

    /// If not, the register is set in one place, which is emitted once and comes before every use.
    pub fn needs_variable(&self, reg: Reg) -> bool {
        self.needs_variable[reg.0 as usize]
    }

    fn find_variables(&mut self, body: &[Instruction], is_set: &mut [bool]) {
        for instruction in body {
            if matches!(instruction, Instruction::For { counter, .. } if self.optimises(*counter)) {
                kernel::visit(std::slice::from_ref(instruction), &mut |inner| {
                    let used = inner.reads().into_iter().chain(inner.sets());
                    used.for_each(|reg| self.needs_variable[reg.0 as usize] = true);
                });
                continue;
            }
            for reg in instruction.reads() {
                self.needs_variable[reg.0 as usize] |= !is_set[reg.0 as usize];
            }
            instruction.sets().into_iter().for_each(|reg| is_set[reg.0 as usize] = true);
            instruction.blocks().into_iter().for_each(|inner| self.find_variables(inner, is_set));
            if let Instruction::For { counter, .. } = instruction {
                is_set[counter.0 as usize] = false;
            }
        }
        body.iter().filter_map(Instruction::sets).for_each(|reg| is_set[reg.0 as usize] = false);
    }
}

/// Lists the loops that the budget could hold. Gives the body's instructions: all, and those outside its `for` loops.
fn find_loops(body: &[Instruction], depth: usize, loops: &mut Vec<Loop>) -> (usize, usize) {
    let (mut all, mut outside) = (body.len(), body.len());
    for instruction in body {
        let depth = depth + usize::from(matches!(instruction, Instruction::For { .. } | Instruction::Loop(_)));
        let [first, second] = instruction.blocks().map(|inner| find_loops(inner, depth, loops));
        let (length, own) = (first.0 + second.0, first.1 + second.1);
        all += length;
        match *instruction {
            Instruction::For { counter, .. } if length <= MOST_OPTIMISED => loops.push(Loop { counter, depth, own }),
            Instruction::For { .. } => {}
            _ => outside += own,
        }
    }
    (all, outside)
}
