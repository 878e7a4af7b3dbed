//! Runs one task: binds its fields to memory, runs its kernel on each worker, and puts the results back.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::activation::{Activation, Bindings, Workspace};
use super::crew::{Outcome, Turn, Turns};
use super::jit::{Code, Compiler, Variant};
use super::memory::{Bytes, Cells};
use super::native::{Reducer, run_halves};
use super::store::{Place, Store};
use crate::diagnostic::{Diagnostic, Result, error};
use crate::host::Interrupt;
use crate::kernel::{Array, ArrayKind, Direction, Kernel, Task};
use crate::source::Span;
use crate::tensor::{Source, Strided, Tile, View, size_of_shape};

/// One thread's means of running tasks.
#[derive(Default)]
pub struct Runner {
    bindings: Bindings<'static>,
    /// For each connection of the task, and then each of its other arrays.
    scratch: Vec<Scratch>,
    blocks: Cells,
    workspace: Workspace,
    /// What is known of the last kernel, by its address, which is good for one step.
    last: Option<Recent>,
    pub(super) log: Log,
}

#[derive(Clone, Copy)]
struct Order<'a> {
    task: Task<'a>,
    /// Whether the slots of each run go into the log.
    counts: bool,
    turn: Turn<'a>,
}

#[derive(Clone, Copy, Debug)]
struct Recent {
    kernel: usize,
    reducer: Option<Reducer>,
    code: Option<(Variant, Option<Code>)>,
}

#[derive(Debug, Default)]
struct Scratch {
    data: Cells,
    flags: Cells,
    watch: Cells,
    /// Whether `flags` keeps track of what is written of an `out` field.
    tracks: bool,
    /// The read-only view that it holds, so that one which many vertices share is gathered once a step.
    holds: Option<View>,
}

/// What tasks leave behind, in order.
#[derive(Debug, Default)]
pub struct Log {
    /// The slots of each run of a kernel, where they are asked for.
    pub counted: Vec<u64>,
    /// The same by statement, if they are itemised.
    pub statements: FxHashMap<Span, u64>,
    /// The most slots of any run.
    pub longest: u64,
    pub events: Vec<Event>,
    /// The `out` fields that were left partly unwritten, with their flags.
    pub gaps: Vec<(View, Cells)>,
}

impl Log {
    pub(super) fn clear(&mut self) {
        self.counted.clear();
        self.statements.clear();
        self.events.clear();
        self.gaps.clear();
        self.longest = 0;
    }

    pub(super) fn append(&mut self, later: Log) {
        self.counted.extend(later.counted);
        later.statements.into_iter().for_each(|(span, slots)| *self.statements.entry(span).or_default() += slots);
        self.events.extend(later.events);
        self.gaps.extend(later.gaps);
        self.longest = self.longest.max(later.longest);
    }
}

#[derive(Debug)]
pub enum Event {
    Print(String),
    Warning(Box<Diagnostic>),
}

/// How the tasks of a step are to run.
#[derive(Clone, Copy)]
pub struct Terms<'a> {
    pub store: &'a Store,
    pub workers: u64,
    /// The tile of each task, if they are the vertices of a compute set.
    pub tiles: &'a [Tile],
    /// The most slots that one run of a kernel may count.
    pub allowance: u64,
    /// The limit that the allowance is what is left of.
    pub max_cycles: u64,
    pub interrupt: &'a Interrupt,
    /// Whether to do anything but interpret each kernel as it stands.
    pub shortcuts: bool,
    /// Whether to count slots statement by statement.
    pub itemises: bool,
    /// Whether these tasks are known to fill their `out` fields, and their workers not to race.
    pub is_rehearsed: bool,
    /// Whether to take a fast path even for work that is too small to repay it.
    pub is_eager: bool,
    pub compiler: Option<&'a Compiler>,
}

impl Terms<'_> {
    /// For tasks that have been counted before, and found no fault.
    pub fn rehearsed(self) -> Self {
        Terms { allowance: u64::MAX, itemises: false, is_rehearsed: true, ..self }
    }

    /// Whether to look out for a race between the kernel's workers.
    pub(super) fn watches(&self, kernel: &Kernel) -> bool {
        kernel.multi && !self.is_rehearsed
    }
}

pub fn out_of_cycles(max_cycles: u64) -> Box<Diagnostic> {
    error!(Limit, "the program has run for more than {max_cycles} cycles")
        .hint("look for a loop that does not end, or raise `--max-cycles`")
}

#[derive(Debug)]
pub struct Fault {
    pub error: Box<Diagnostic>,
    pub worker: Option<u64>,
    /// The connection, and the position in it, of an unwritten element that was read.
    pub unwritten: Option<(usize, i64)>,
    /// The index that an element-wise kernel had reached.
    pub index: Vec<i64>,
}

impl From<Box<Diagnostic>> for Box<Fault> {
    fn from(error: Box<Diagnostic>) -> Self {
        Box::new(Fault { error, worker: None, unwritten: None, index: Vec::new() })
    }
}

impl Runner {
    /// Variables may have changed since the last task.
    pub(super) fn begin_step(&mut self) {
        self.forget_gathered();
        self.last = None;
    }

    pub fn forget_gathered(&mut self) {
        self.scratch.iter_mut().for_each(|scratch| scratch.holds = None);
    }

    /// Runs a task whose slots are not wanted.
    pub fn run(&mut self, task: Task, terms: &Terms, turn: Turn) -> Result<(), Box<Fault>> {
        self.run_series(Order { task, counts: false, turn }, || None, terms).map(drop).map_err(|(_, fault)| fault)
    }

    /// `task` gives each task, and whether its slots go into the log.
    #[inline]
    pub fn run_all<'a>(
        &mut self,
        mut turns: Turns<'a>,
        task: impl Fn(usize) -> (Task<'a>, bool),
        terms: &Terms,
    ) -> Outcome {
        let mut next = || {
            let turn = turns.next()?;
            let (task, counts) = task(turn.number);
            Some(Order { task, counts, turn })
        };
        let mut unlike = None;
        while let Some(first) = unlike.or_else(&mut next) {
            unlike = self.run_series(first, &mut next, terms)?;
        }
        Ok(())
    }

    /// Runs a task, and then those that differ from it in their boxes and fixed fields alone, which saves binding them
    /// afresh. Gives the one that ended the series.
    #[inline]
    fn run_series<'a>(
        &mut self,
        first: Order<'a>,
        mut next: impl FnMut() -> Option<Order<'a>>,
        terms: &Terms,
    ) -> Result<Option<Order<'a>>, (usize, Box<Fault>)> {
        let Order { task, counts, .. } = first;
        let (kernel, address): (&Kernel, _) = (task.kernel, Arc::as_ptr(task.kernel).addr());
        let is_alike = |order: &Order| Arc::ptr_eq(order.task.kernel, task.kernel) && order.counts == counts;
        if self.last.is_none_or(|last| last.kernel != address) {
            self.last =
                Some(Recent { kernel: address, reducer: Reducer::of(kernel).filter(|_| terms.shortcuts), code: None });
            let registers = &mut self.workspace.registers;
            registers.resize(registers.len().max(kernel.registers.len()), 0);
        }
        let mut order = first;
        if let Some(reducer) = self.last.and_then(|last| last.reducer) {
            while self.reduce(reducer, order.task, terms.store).map_err(|error| (order.turn.number, error.into()))? {
                match next() {
                    Some(following) if is_alike(&following) => order = following,
                    unlike => return Ok(unlike),
                }
            }
        }
        let first = order.task;
        let mut bindings = std::mem::take(&mut self.bindings).recycled();
        let (is_plain, mut needs_putting_back) = (terms.shortcuts && bind_plainly(&mut bindings, terms, first), false);
        if !is_plain {
            needs_putting_back = self.fill_scratch(first, terms).map_err(|error| (order.turn.number, error.into()))?;
            bindings = bindings.recycled();
            bind(&mut bindings, terms, first, &self.scratch);
        }
        self.workspace.by_payer.clear();
        self.workspace.by_payer.resize(if terms.itemises && counts { kernel.payers.len() } else { 0 }, 0);
        let mut code = None;
        let unlike = loop {
            let Order { task, turn, .. } = order;
            if terms.shortcuts && kernel.outline.has_matrix {
                task.connections().for_each(|(_, view)| terms.store.prefetch(view));
            }
            self.workspace.registers.iter_mut().zip(task.parameters).for_each(|(register, &bits)| *register = bits);
            let mut activation =
                Activation::new(kernel, &bindings, &mut self.workspace, &mut self.log.events, terms, turn);
            let code = *code.get_or_insert_with(|| {
                let (compiler, last) = terms.compiler.zip(self.last.as_mut())?;
                let variant = Variant::of(&activation);
                let known = last.code.filter(|&(known, _)| known == variant);
                last.code.insert(known.unwrap_or_else(|| (variant, compiler.code(task.kernel, variant)))).1
            });
            if !(terms.shortcuts && kernel.is_element_wise() && run_halves(&activation, &mut self.blocks)) {
                for worker in 0..if kernel.multi { terms.workers } else { 1 } {
                    // SAFETY: the code is from the step's compiler, and `rebind` keeps the variant that it is for.
                    let slots = unsafe { activation.run(worker, code) }.map_err(|fault| (turn.number, fault))?;
                    self.log.longest = self.log.longest.max(slots);
                    if counts {
                        self.log.counted.push(slots);
                    }
                }
            }
            match next() {
                Some(following)
                    if is_plain && is_alike(&following) && rebind(&mut bindings, terms, first, following.task) =>
                {
                    order = following
                }
                unlike => break unlike,
            }
        };
        self.bindings = bindings.recycled();
        for (&span, &slots) in kernel.payers.iter().zip(&self.workspace.by_payer).filter(|(_, slots)| **slots > 0) {
            *self.log.statements.entry(span).or_default() += slots;
        }
        if needs_putting_back {
            self.put_back(terms.store, first);
        }
        Ok(unlike)
    }

    /// Says whether the reduction suited the native loop, and has been run.
    #[inline]
    fn reduce(&mut self, reducer: Reducer, task: Task, store: &Store) -> Result<bool> {
        let (inputs, outputs) = (&task.views[0], &task.views[1]);
        let Some((Source::Variable(id), run)) = outputs.as_box() else { return Ok(false) };
        let to = store.place(id);
        if to.flags.exists() || !run.is_contiguous() || inputs.size() == 0 {
            return Ok(false);
        }
        if let Some((Source::Variable(id), matrix)) = inputs.as_box() {
            let from = store.place(id);
            let reduce = || reducer.run(from.data, matrix.offset, &matrix.dims, to.data, run.offset);
            return Ok((!from.flags.exists()).then(reduce).is_some());
        }
        if inputs.as_box().is_some() || store.has_gaps(inputs) {
            return Ok(false);
        }
        self.blocks.reserve(inputs.bytes() as usize)?;
        let dense = Strided::dense(&inputs.shape());
        store.gather(inputs, Place { data: self.blocks.bytes(), flags: Bytes::NONE }, dense.clone());
        reducer.run(self.blocks.bytes(), 0, &dense.dims, to.data, run.offset);
        Ok(true)
    }

    /// Gathers the fields that are not plain boxes, and clears what keeps track of writes. Says whether anything will
    /// have to be put back.
    fn fill_scratch(&mut self, task: Task, terms: &Terms) -> Result<bool> {
        let (store, kernel) = (terms.store, &**task.kernel);
        let (mut count, mut needs_putting_back) = (0, false);
        for (number, (field, views)) in task.fields().enumerate() {
            let direction = field.direction();
            // The plain engine takes nothing for granted, but that an element-wise kernel writes its result.
            let tracks = direction == Some(Direction::Out)
                && !terms.is_rehearsed
                && !((terms.shortcuts || kernel.is_element_wise()) && task.fills(number));
            if self.scratch.len() < count + views.len() {
                self.scratch.resize_with(count + views.len(), Scratch::default);
            }
            for (view, scratch) in views.iter().zip(&mut self.scratch[count..]) {
                scratch.tracks = tracks;
                if terms.watches(kernel) && field.is_written() {
                    scratch.watch.reset(view.size())?;
                }
                if tracks {
                    scratch.holds = None;
                    scratch.flags.reset(view.size())?;
                }
                if let Some((Source::Variable(id), _)) = view.as_box() {
                    needs_putting_back |= tracks || direction == Some(Direction::Out) && store.place(id).flags.exists();
                } else {
                    scratch.gather(store, field, view)?;
                    needs_putting_back |= field.is_written();
                }
            }
            count += views.len();
        }
        for array in &kernel.arrays[kernel.fields..] {
            count += 1;
            self.scratch.resize_with(self.scratch.len().max(count), Scratch::default);
            let elements = match &array.kind {
                ArrayKind::Local { shape } => size_of_shape(shape),
                ArrayKind::Spare { field } => task.largest(*field),
                ArrayKind::Table { .. } | ArrayKind::Field { .. } => continue,
            };
            self.scratch[count - 1].holds = None;
            self.scratch[count - 1].data.reserve(array.dtype.bytes(elements) as usize)?;
        }
        Ok(needs_putting_back)
    }

    fn put_back(&mut self, store: &Store, task: Task) {
        for ((field, view), scratch) in
            task.connections().zip(&mut self.scratch).filter(|((field, _), _)| field.is_written())
        {
            let is_out = field.direction() == Some(Direction::Out);
            if view.as_box().is_none() {
                let from = if is_out {
                    Place { data: scratch.data.bytes(), flags: Bytes::NONE }
                } else {
                    scratch.gathered(store, view)
                };
                store.scatter(view, from, Strided::dense(&view.shape()));
            }
            if scratch.tracks && scratch.flags.bytes().find_zero(0, view.size()).is_some() {
                self.log.gaps.push((view.clone(), std::mem::take(&mut scratch.flags)));
            } else if is_out && store.has_gaps(view) {
                store.scatter_flags(view, Bytes::NONE);
            }
        }
    }
}

impl Scratch {
    /// For a view that is no box of a variable.
    fn gather(&mut self, store: &Store, field: &Array, view: &View) -> Result<()> {
        if let Some((Source::Immediate(bits), _)) = view.as_box() {
            self.holds = None;
            self.data.reserve(8)?;
            self.data.bytes().set(view.dtype.size(), 0, bits);
        } else if self.holds.as_ref() != Some(view) {
            self.data.reserve(view.bytes() as usize)?;
            self.holds = (!field.is_written()).then(|| view.clone());
            if field.direction() != Some(Direction::Out) {
                self.flags.reserve(if store.has_gaps(view) { view.size() as usize } else { 0 })?;
                store.gather(view, self.gathered(store, view), Strided::dense(&view.shape()));
            }
        }
        Ok(())
    }

    /// Where an `in` or `inout` field is gathered.
    fn gathered(&self, store: &Store, view: &View) -> Place<'_> {
        Place { data: self.data.bytes(), flags: if store.has_gaps(view) { self.flags.bytes() } else { Bytes::NONE } }
    }
}

/// Binds a task that needs no scratch, as most do not, and says whether it is one.
#[inline(always)]
fn bind_plainly<'a>(bindings: &mut Bindings<'a>, terms: &Terms<'a>, task: Task<'a>) -> bool {
    let kernel: &Kernel = task.kernel;
    if terms.watches(kernel) || kernel.arrays.len() > kernel.fields {
        return false;
    }
    for (number, field) in kernel.arrays.iter().enumerate() {
        let ArrayKind::Field { direction, list: false } = field.kind else { return false };
        let Some((Source::Variable(id), places)) = task.views[number].as_box() else { return false };
        let place = terms.store.place(id);
        if place.flags.exists() || direction == Direction::Out && !terms.is_rehearsed && !task.fills(number) {
            return false;
        }
        bindings.begin_array();
        bindings.bind(field, place, Bytes::NONE, places);
    }
    bindings.begin_array();
    true
}

/// Moves the plain bindings of `first` to another task of its kernel, and says whether that was enough.
#[inline(always)]
fn rebind(bindings: &mut Bindings, terms: &Terms, first: Task, task: Task) -> bool {
    for (number, field) in task.kernel.arrays.iter().enumerate() {
        let (Some((variable, _)), Some((source, places))) = (first.views[number].as_box(), task.views[number].as_box())
        else {
            return false;
        };
        let is_filled = terms.is_rehearsed || field.direction() != Some(Direction::Out) || task.fills(number);
        if source != variable || !is_filled || !bindings.shift(number, field.dtype.size(), places) {
            return false;
        }
    }
    true
}

fn bind<'a>(bindings: &mut Bindings<'a>, terms: &Terms<'a>, task: Task<'a>, scratch: &'a [Scratch]) {
    let (store, mut scratch) = (terms.store, scratch.iter());
    for (field, views) in task.fields() {
        bindings.begin_array();
        for (view, scratch) in views.iter().zip(&mut scratch) {
            let dense;
            let (mut place, places) = match view.as_box() {
                Some((Source::Variable(id), places)) => (store.place(id), places),
                Some((_, places)) => (Place { data: scratch.data.bytes(), flags: Bytes::NONE }, places),
                None => {
                    dense = Strided::dense(&view.shape());
                    (scratch.gathered(store, view), &dense)
                }
            };
            if field.direction() == Some(Direction::Out) {
                place.flags = if scratch.tracks { scratch.flags.bytes() } else { Bytes::NONE };
            }
            let watch =
                if terms.watches(task.kernel) && field.is_written() { scratch.watch.bytes() } else { Bytes::NONE };
            bindings.bind(field, place, watch, places);
        }
    }
    for (array, scratch) in task.kernel.arrays[task.kernel.fields..].iter().zip(scratch) {
        let (data, places) = match &array.kind {
            ArrayKind::Local { shape } => (scratch.data.bytes(), Strided::dense(shape)),
            ArrayKind::Spare { field } => (scratch.data.bytes(), Strided::range(0..task.largest(*field))),
            ArrayKind::Table { shape, elements } => (Bytes::of_table(elements), Strided::dense(shape)),
            ArrayKind::Field { .. } => unreachable!("fields come first"),
        };
        bindings.begin_array();
        bindings.bind(array, Place { data, flags: Bytes::NONE }, Bytes::NONE, &places);
    }
    bindings.begin_array();
}
