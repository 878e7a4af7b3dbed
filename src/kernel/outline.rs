//! What can be told of a kernel without running it: roughly how long it takes, and which fields it surely fills.

use rustc_hash::FxHashMap;

use super::{Direction, Instruction, Kernel, Reg, Seam, Task, Value, assignments, leaves, visit};
use crate::scalar::Binary;

/// A constant up to this is taken for an offset beside a size, and a larger one for a count of its own.
const SMALL: u64 = 32;

#[derive(Debug, Default)]
pub struct Outline {
    pub instructions: usize,
    /// Whether any field has several axes.
    pub has_matrix: bool,
    /// How deep its loops are nested, if the sizes of its arrays bound them all.
    depth: Option<u32>,
    /// Whether it has any instruction that reports, or that needs a look at the data to know that it does not.
    pub may_fault: bool,
    /// Whether the data has no say in what it does, and costs.
    pub is_steady: bool,
    pub seams: Vec<Seam>,
    /// For each field: if it is `out`, never read, and stored by a plain nest of loops, the axes that those loops walk.
    fillers: Vec<Option<Vec<Axis>>>,
}

/// A field, and one of its axes.
type Axis = (usize, usize);

struct Survey<'a> {
    kernel: &'a Kernel,
    /// What each register is, if it is set once.
    values: FxHashMap<Reg, Value>,
}

impl Outline {
    pub fn of(kernel: &Kernel) -> Outline {
        let counts = assignments(&kernel.body, kernel.registers.len());
        let mut survey = Survey { kernel, values: FxHashMap::default() };
        let mut outline = Outline { fillers: vec![None; kernel.fields], ..Outline::default() };
        let mut read = vec![false; kernel.arrays.len()];
        visit(&kernel.body, &mut |instruction| {
            outline.instructions += 1;
            match instruction {
                Instruction::Set(reg, value) if counts[reg.0 as usize] == 1 => _ = survey.values.insert(*reg, *value),
                Instruction::Load(_, from) | Instruction::Copy { from, .. } => read[from.array] = true,
                Instruction::Move { from, .. } => read[from.first.array] = true,
                Instruction::MatmulAdd(parts) => parts.iter().for_each(|part| read[part.first.array] = true),
                Instruction::Check { .. } | Instruction::Require { .. } => outline.may_fault = true,
                Instruction::Report(_) => {
                    outline.may_fault = true;
                    read.fill(true);
                }
                _ => {}
            }
        });
        outline.is_steady = super::steady::is_steady(kernel);
        if outline.is_steady && !kernel.is_element_wise() {
            outline.seams = super::seam::seams(kernel);
        }
        outline.has_matrix = kernel.arrays[..kernel.fields].iter().any(|field| field.rank > 1);
        outline.depth = survey.depth(&kernel.body, &mut Vec::new());
        survey.find_fillers(&kernel.body, &mut Vec::new(), &mut outline.fillers);
        outline.fillers.iter_mut().zip(read).filter(|(_, read)| *read).for_each(|(filler, _)| *filler = None);
        outline
    }
}

impl Task<'_> {
    /// About how many instructions it takes at most, or `u64::MAX` if only running it can tell.
    pub fn effort(self) -> u64 {
        let Some(depth) = self.kernel.outline.depth else { return u64::MAX };
        let longest = self
            .fields()
            .flat_map(|(_, views)| views.iter().map(|view| view.size() as u64).chain([views.len() as u64]))
            .max();
        (longest.unwrap_or(0) + SMALL).saturating_pow(depth).saturating_mul(self.kernel.outline.instructions as u64)
    }

    /// Whether an `out` field is sure to be written whole, and never read, unless the kernel faults.
    #[inline]
    pub fn fills(self, field: usize) -> bool {
        if self.kernel.is_element_wise() {
            return true;
        }
        let Some(axes) = &self.kernel.outline.fillers[field] else { return false };
        axes.iter().enumerate().all(|(own, &(other, axis))| self.views[field].dim(own) == self.views[other].dim(axis))
    }
}

impl Survey<'_> {
    fn depth(&self, body: &[Instruction], counters: &mut Vec<Reg>) -> Option<u32> {
        body.iter().try_fold(0, |deepest, instruction| {
            let depth = match instruction {
                Instruction::Loop(_) => return None,
                // Its three loops run in vectors, so they count as one.
                Instruction::MatmulAdd(_) => 1,
                Instruction::For { counter, trips, body, .. } => {
                    self.is_sized(*trips, counters, 0).then(|| counters.push(*counter))?;
                    let inner = self.depth(body, counters);
                    counters.pop();
                    inner? + 1
                }
                _ => self.depth(instruction.blocks()[0], counters)?.max(self.depth(instruction.blocks()[1], counters)?),
            };
            Some(depth.max(deepest))
        })
    }

    /// Whether a count is made of sizes, outer counters and small constants, by a few steps that cannot blow it up.
    fn is_sized(&self, reg: Reg, counters: &[Reg], steps: u32) -> bool {
        let sized = |reg: Reg| steps < 8 && self.is_sized(reg, counters, steps + 1);
        match self.values.get(&reg) {
            None => counters.contains(&reg),
            Some(&Value::Constant(bits)) => bits <= SMALL,
            Some(Value::Dim { .. } | Value::Items(_) | Value::WorkerId) => true,
            Some(&(Value::Cast(a) | Value::PartStart([a, ..]) | Value::Binary(Binary::CeilDiv, a, _))) => sized(a),
            Some(&(Value::Binary(Binary::Add | Binary::Sub, a, b) | Value::Select(_, a, b))) => sized(a) && sized(b),
            Some(_) => false,
        }
    }

    /// The register that another is a widened or narrowed copy of, where no size would be changed by that.
    fn uncast(&self, reg: Reg) -> Reg {
        match self.values.get(&reg) {
            Some(&Value::Cast(a))
                if [a, reg]
                    .iter()
                    .all(|&each| self.kernel.dtype(each).is_integer() && self.kernel.dtype(each).size() >= 4) =>
            {
                self.uncast(a)
            }
            _ => reg,
        }
    }

    fn is(&self, reg: Reg, constant: u64) -> bool {
        self.values.get(&reg) == Some(&Value::Constant(constant))
    }

    /// The axis whose size is the count of `0..n`, as lowering writes it: `if 0 < n { n - 0 } else { 0 }`.
    fn counted_axis(&self, trips: Reg) -> Option<Axis> {
        match *self.values.get(&self.uncast(trips))? {
            Value::Dim { array, item: None, axis } => Some((array, axis)),
            Value::Select(any, length, none) if self.is(none, 0) => {
                match (*self.values.get(&any)?, *self.values.get(&length)?) {
                    (Value::Binary(Binary::Lt, zero, end), Value::Binary(Binary::Sub, to, from))
                        if self.is(zero, 0) && self.is(from, 0) && self.uncast(end) == self.uncast(to) =>
                    {
                        self.counted_axis(to)
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// `nest` holds the counter and the axis of each enclosing loop, all of which run to their ends.
    fn find_fillers(&self, body: &[Instruction], nest: &mut Vec<(Reg, Axis)>, fillers: &mut [Option<Vec<Axis>>]) {
        // Fields are numbered as their views are only while no list comes among them.
        let is_numbered = |field: usize| {
            field < self.kernel.fields && !self.kernel.arrays[..=field].iter().any(|array| array.is_list())
        };
        for instruction in body.iter().take_while(|instruction| !leaves(instruction)) {
            match instruction {
                Instruction::For { counter, first, step, trips, body } if self.is(*first, 0) && self.is(*step, 1) => {
                    if let Some(axis) = self.counted_axis(*trips).filter(|&(field, _)| is_numbered(field)) {
                        nest.push((*counter, axis));
                        self.find_fillers(body, nest, fillers);
                        nest.pop();
                    }
                }
                Instruction::Store(element, _)
                    if is_numbered(element.array)
                        && self.kernel.arrays[element.array].direction() == Some(Direction::Out) =>
                {
                    let loop_of = |&index: &Reg| nest.iter().position(|&(counter, _)| counter == self.uncast(index));
                    let loops: Vec<usize> = element.index.iter().filter_map(loop_of).collect();
                    if loops.len() == element.index.len()
                        && loops.len() == nest.len()
                        && (0..nest.len()).all(|each| loops.contains(&each))
                    {
                        fillers[element.array] = Some(loops.into_iter().map(|each| nest[each].1).collect());
                    }
                }
                _ => {}
            }
        }
        // A later copy may put an unwritten element back.
        visit(body, &mut |instruction| match instruction {
            Instruction::Copy { to, .. } | Instruction::Move { to: super::Part { first: to, .. }, .. }
                if to.array < fillers.len() =>
            {
                fillers[to.array] = None
            }
            _ => {}
        });
    }
}
