//! Where two vertices of one kernel amount to a single larger one.
//!
//! ```text
//! for j in 0..w { v[j] = u[j] + u[j + 2] }      u  a a a a a a            a a a a a a b b b b
//!                                                          b b b b b b
//!                                               v    a a a a b b b b        a a a a b b b b
//! ```
//!
//! That holds when the loops along an axis do the same on each trip but for where they read and write, and no trip
//! hands anything to the next.

use rustc_hash::FxHashMap;

use super::inspect::leaves;
use super::steady::spread;
use super::{Element, Instruction, Kernel, Reg, Value, assignments, visit};
use crate::diagnostic::Code;
use crate::scalar::Binary;
use crate::tensor::View;

/// Kernels with more loops than this are not searched.
const MOST_LOOPS: usize = 32;

#[derive(Debug)]
pub struct Seam {
    /// For each field, the axis that the loops walk. One without is only read, and must be the same for both vertices.
    pub axes: Vec<Option<usize>>,
    /// The trips of each loop: the size of this field's axis, and so many more. All must agree.
    pub trips: Vec<(usize, i64)>,
    /// If the loop is a worker's `part` of those trips, the number of parts, which must be that of the workers.
    pub parts: Option<u64>,
}

impl Seam {
    /// The trips along it, if all its loops have the same and each of its axes an item for each.
    pub fn trips_of(&self, views: &[View]) -> Option<i64> {
        let mut each = self.trips.iter().map(|&(field, more)| Some(views[field].dim(self.axes[field]?) + more));
        let trips = each.next()??;
        let covers = |(view, axis): (&View, &Option<usize>)| axis.is_none_or(|axis| view.dim(axis) >= trips);
        (trips > 0 && each.all(|other| other == Some(trips)) && views.iter().zip(&self.axes).all(covers))
            .then_some(trips)
    }
}

/// A register that is an unknown plus a constant.
#[derive(Clone, Copy, PartialEq)]
struct Form(Unknown, i64);

#[derive(Clone, Copy, PartialEq)]
enum Unknown {
    None,
    Size { field: usize, axis: usize },
    Counter(Reg),
    Worker,
}

/// A loop by steps of one whose trips go with the size of an axis.
struct Walk<'a> {
    whole: &'a Instruction,
    counter: Reg,
    field: usize,
    axis: usize,
    more: i64,
    parts: Option<u64>,
}

struct Search<'a> {
    kernel: &'a Kernel,
    assignments: Vec<u32>,
    /// What each register is, if it is set once.
    values: FxHashMap<Reg, Value>,
    forms: FxHashMap<Reg, Form>,
}

/// The seams of a steady kernel.
pub(super) fn seams(kernel: &Kernel) -> Vec<Seam> {
    let assignments = assignments(&kernel.body, kernel.registers.len());
    let mut search = Search { kernel, assignments, values: FxHashMap::default(), forms: FxHashMap::default() };
    let mut walks = Vec::new();
    visit(&kernel.body, &mut |instruction| {
        search.learn(instruction);
        walks.extend(search.walk(instruction));
    });
    let fields = &kernel.arrays[..kernel.fields];
    let has_lists = fields.iter().any(|field| field.is_list());
    let written = fields.iter().position(|field| field.is_written());
    let Some(written) = written.filter(|_| !has_lists && walks.len() <= MOST_LOOPS) else { return Vec::new() };
    (0..fields[written].rank).filter_map(|axis| search.seam(written, axis, &walks)).collect()
}

impl<'a> Search<'a> {
    fn learn(&mut self, instruction: &Instruction) {
        let (reg, value) = match *instruction {
            Instruction::For { counter, .. } => {
                self.forms.insert(counter, Form(Unknown::Counter(counter), 0));
                return;
            }
            Instruction::Set(reg, value) if self.assignments[reg.0 as usize] == 1 => (reg, value),
            _ => return,
        };
        self.values.insert(reg, value);
        if self.is_wide(reg)
            && let Some(form) = self.form_of(value).filter(|form| form.1.unsigned_abs() < 1 << 20)
        {
            self.forms.insert(reg, form);
        }
    }

    /// Whether it holds any size without wrapping.
    fn is_wide(&self, reg: Reg) -> bool {
        self.kernel.dtype(reg).is_integer() && self.kernel.dtype(reg).size() >= 4
    }

    fn form_of(&self, value: Value) -> Option<Form> {
        let form = |reg: Reg| self.forms.get(&reg).copied().filter(|_| self.is_wide(reg));
        match value {
            Value::Constant(bits) => Some(Form(Unknown::None, bits as i64)),
            Value::Dim { array, item: None, axis } => Some(Form(Unknown::Size { field: array, axis }, 0)),
            Value::WorkerId => Some(Form(Unknown::Worker, 0)),
            Value::Cast(a) | Value::Copy(a) => form(a),
            Value::Binary(op, a, b) => match (op, form(a)?, form(b)?) {
                (Binary::Add, Form(unknown, a), Form(Unknown::None, b))
                | (Binary::Add, Form(Unknown::None, a), Form(unknown, b)) => Some(Form(unknown, a + b)),
                (Binary::Sub, Form(unknown, a), Form(Unknown::None, b)) => Some(Form(unknown, a - b)),
                _ => None,
            },
            _ => None,
        }
    }

    fn constant(&self, reg: Reg) -> Option<i64> {
        self.forms.get(&reg).filter(|form| form.0 == Unknown::None).map(|form| form.1)
    }

    /// The arguments of the `part` whose start a register is.
    fn part(&self, reg: Reg) -> Option<[Reg; 4]> {
        match *self.values.get(&reg)? {
            Value::Cast(a) if self.is_wide(reg) => self.part(a),
            Value::PartStart(arguments) => Some(arguments),
            _ => None,
        }
    }

    fn walk(&self, whole: &'a Instruction) -> Option<Walk<'a>> {
        let &Instruction::For { counter, first, step, trips, .. } = whole else { return None };
        // Lowering writes the trips of `first..end` as `if first < end { end - first } else { 0 }`.
        let Value::Select(any, ..) = *self.values.get(&trips)? else { return None };
        let Value::Binary(Binary::Lt, start, end) = *self.values.get(&any)? else { return None };
        (start == first && self.constant(step) == Some(1) && self.is_wide(counter)).then_some(())?;
        let (end, first, parts) = match self.part(first).zip(self.part(end)) {
            Some(([count, parts, index, grain], [_, _, next, _])) => {
                self.constant(grain)?;
                let is_own = [(index, 0), (next, 1)]
                    .iter()
                    .all(|(reg, more)| self.forms.get(reg) == Some(&Form(Unknown::Worker, *more)));
                (count, 0, Some(self.constant(parts).filter(|_| is_own)? as u64))
            }
            None => (end, self.constant(first)?, None),
        };
        let Form(Unknown::Size { field, axis }, more) = *self.forms.get(&end)? else { return None };
        Some(Walk { whole, counter, field, axis, more: more - first, parts })
    }

    fn counter_of(&self, index: Reg) -> Option<Reg> {
        let Form(Unknown::Counter(counter), _) = *self.forms.get(&index)? else { return None };
        Some(counter)
    }

    /// The seam that cuts across one axis of a written field.
    fn seam(&self, field: usize, axis: usize, walks: &[Walk]) -> Option<Seam> {
        let (mut axes, mut along) = (vec![None; self.kernel.arrays.len()], Vec::<&Walk>::new());
        axes[field] = Some(axis);
        // A loop that indexes one of the axes belongs to the seam, and so do all the axes that it indexes.
        while let Some(walk) =
            walks.iter().filter(|walk| along.iter().all(|known| known.counter != walk.counter)).find(|walk| {
                let indexed = self.indexed(walk);
                indexed.into_iter().chain([(walk.field, walk.axis)]).any(|(array, axis)| axes[array] == Some(axis))
            })
        {
            self.indexed(walk).into_iter().for_each(|(array, axis)| _ = axes[array].get_or_insert(axis));
            axes[walk.field].get_or_insert(walk.axis);
            along.push(walk);
        }
        let parts = along.iter().find_map(|walk| walk.parts);
        let is_sound = (along.len() == 1 || !along.is_empty() && parts.is_none())
            && axes[self.kernel.fields..].iter().all(Option::is_none)
            && along.iter().all(|walk| axes[walk.field] == Some(walk.axis) && self.is_closed(walk, &along))
            && self.only_indexes(&axes, &along, parts.is_some());
        axes.truncate(self.kernel.fields);
        is_sound.then(|| Seam { axes, trips: along.iter().map(|walk| (walk.field, walk.more)).collect(), parts })
    }

    /// The arrays, and their axes, that a loop's counter indexes.
    fn indexed(&self, walk: &Walk) -> Vec<(usize, usize)> {
        let mut found = Vec::new();
        visit(walk.whole.blocks()[0], &mut |instruction| {
            for (element, _) in instruction.accesses() {
                let is_own = |axis: &usize| self.counter_of(element.index[*axis]) == Some(walk.counter);
                found.extend((0..element.index.len()).filter(is_own).map(|axis| (element.array, axis)));
            }
        });
        found
    }

    /// Whether all trips run, and each starts afresh.
    fn is_closed(&self, walk: &Walk, along: &[&Walk]) -> bool {
        let (body, mut filled, mut is_closed) = (walk.whole.blocks()[0], Vec::new(), true);
        visit(body, &mut |instruction| {
            if let Instruction::Fill { array, .. } = instruction {
                filled.push(*array);
            }
            let is_local = |array: usize| array >= self.kernel.fields;
            let mut writes = instruction.accesses().into_iter().filter(|&(_, writes)| writes);
            is_closed &= writes.all(|(element, _)| !is_local(element.array) || filled.contains(&element.array))
                && along.iter().all(|other| !std::ptr::eq(other.whole, instruction));
        });
        let inside = assignments(body, self.kernel.registers.len());
        is_closed
            && !leaves(walk.whole)
            && inside.iter().zip(&self.assignments).all(|(inside, all)| *inside == 0 || inside == all)
    }

    /// Whether what differs between a vertex and a larger one, its counters and sizes, serves only to index the axes.
    fn only_indexes(&self, axes: &[Option<usize>], along: &[&Walk], is_parted: bool) -> bool {
        let is_along = |counter: Reg| along.iter().any(|walk| walk.counter == counter);
        let differs = spread(self.kernel, |instruction| match *instruction {
            Instruction::For { counter, .. } if is_along(counter) => Some(counter),
            Instruction::Set(reg, Value::Dim { array, axis, .. }) if axes[array] == Some(axis) => Some(reg),
            Instruction::Set(reg, Value::WorkerId) if is_parted => Some(reg),
            _ => None,
        });
        let is_same = |reg: &Reg| !differs[reg.0 as usize];
        let walks = |index: Reg| self.counter_of(index).is_some_and(is_along);
        let suits = |(element, writes): (&Element, bool)| {
            let axis = axes[element.array];
            let mut indices = element.index.iter().enumerate();
            (axis.is_some() || !writes || element.array >= self.kernel.fields)
                && indices.all(|(own, index)| if axis == Some(own) { walks(*index) } else { is_same(index) })
        };
        let mut holds = true;
        visit(&self.kernel.body, &mut |instruction| {
            holds &= instruction.accesses().into_iter().all(suits)
                && match instruction {
                    Instruction::Set(..) | Instruction::Load(..) | Instruction::Copy { .. } => true,
                    Instruction::Move { .. } | Instruction::MatmulAdd(_) => false,
                    Instruction::Store(_, value) => is_same(value),
                    Instruction::For { counter, .. } if is_along(*counter) => true,
                    Instruction::Check { index, bound, .. } if walks(*index) => {
                        matches!(self.forms.get(bound), Some(&Form(Unknown::Size { field, axis }, 0)) if axes[field] == Some(axis))
                    }
                    Instruction::Check { index, bound, .. } => is_same(index) && is_same(bound),
                    // The arguments of a `part` that suit a vertex suit a larger one.
                    Instruction::Require { holds, fault } => {
                        let is_joint = matches!(self.values.get(holds), Some(Value::Binary(Binary::BitAnd, ..)));
                        is_same(holds) || is_parted && is_joint && fault.code == Some(Code::Argument)
                    }
                    _ => instruction.reads().iter().all(is_same),
                };
        });
        holds
    }
}
