//! A session that takes one entry after another. Each happens whole or not at all, and the latest can be undone.

use std::collections::VecDeque;
use std::path::Path;

use super::pins::{Changes, Pins};
use super::transcript::Entry;
use super::{Failure, Options, Session, params};
use crate::build::{self, Value, describe_tensor};
use crate::check::tree::{Pattern, Slot, Statement, StatementKind};
use crate::check::{self, Mode};
use crate::diagnostic::error;
use crate::graph::{self, Block};
use crate::host::Host;
use crate::machine::Journal;
use crate::profile::Profile;
use crate::stack;
use crate::tensor::VarId;

/// How many entries can be undone, and how many bytes may be kept for that. The latest always can.
pub const UNDO_ENTRIES: usize = 1000;
pub const UNDO_BYTES: u64 = 256 << 20;

pub struct Prompt<H> {
    pub session: Session<H>,
    /// Those that have succeeded, and have not been undone.
    pub(super) entries: Vec<Entry>,
    /// Each replaces a `param` of its name, in whichever entry.
    defines: Vec<(String, String)>,
    pins: Pins,
    /// For the latest entries, oldest first.
    undo: VecDeque<Undo>,
    undo_bytes: u64,
    /// The steps of the last entry, which the session's counters are for.
    last_steps: Option<Block>,
}

/// How much the session held before an entry.
pub(super) struct Marks {
    pub checker: check::Mark,
    pub state: build::Mark,
    pub graph: graph::Mark,
}

struct Undo {
    marks: Marks,
    pins: Changes,
    journal: Journal,
    /// The variables that lost their last name. Their elements stay while the entry can be undone.
    orphans: Vec<VarId>,
    bytes: u64,
}

impl<H: Host> Prompt<H> {
    pub fn new(host: H, options: Options) -> Self {
        let mut session = Session::new(host, options);
        let defines = std::mem::take(&mut session.options.defines);
        let (entries, pins, undo, undo_bytes, last_steps) = Default::default();
        Prompt { session, entries, defines, pins, undo, undo_bytes, last_steps }
    }

    /// Checks, builds and runs an entry. If it fails, only the session's diagnostics are left of it.
    pub fn enter(&mut self, name: &str, folder: &Path, text: &str) -> Result<(), Failure> {
        stack::with_room(|| {
            let marks = self.marks();
            let source = self.session.sources.add(name, folder, text);
            let statements = self.session.check_source(&source, Mode::Prompt);
            let statements = statements.inspect_err(|_| self.session.checker.rewind(marks.checker))?;

            let params = params(&statements);
            let applies = |(name, _): &&(String, String)| params.iter().any(|param| *param.name.text == **name);
            self.session.options.defines = self.defines.iter().filter(applies).cloned().collect();
            let built = self.session.build(&statements);
            let defines = std::mem::take(&mut self.session.options.defines);
            match built {
                Ok(block) => self.run(marks, block)?,
                Err(failure) => {
                    self.rewind(marks);
                    return Err(failure);
                }
            }
            self.entries.push(Entry::new(source, &statements, defines));
            Ok(())
        })
    }

    fn run(&mut self, marks: Marks, block: Block) -> Result<(), Failure> {
        let session = &mut self.session;
        let (pins, loose) = self.pins.update(session, &marks, &block);
        let last_cost = (std::mem::take(&mut session.footprint), std::mem::take(&mut session.counters));
        let mut journal = session.machine.journal(marks.graph.variables);
        let ran = session.measure(&block).and_then(|()| session.run(&block, Some(&mut journal)));
        let mut undo = Undo { marks, pins, journal, orphans: Vec::new(), bytes: 0 };
        if ran.is_err() {
            (session.footprint, session.counters) = last_cost;
            self.take_back(undo);
            return ran;
        }

        undo.orphans = loose.remove(&mut session.graph);
        session.graph.forget_unnamed_sets(&undo.marks.graph);
        self.last_steps.replace(block).into_iter().for_each(|steps| session.graph.forget_steps(steps));
        let new = undo.marks.graph.variables..session.graph.variables.len();
        self.free(new.map(|index| VarId(index as u32)));
        self.remember(undo);
        Ok(())
    }

    /// Keeps the means to undo an entry, and gives up the oldest where there are too many.
    fn remember(&mut self, mut undo: Undo) {
        let Session { graph, state, .. } = &self.session;
        let variables = undo.orphans.iter().map(|&id| graph.variable(id)).map(|each| each.dtype.bytes(each.size()));
        let values = state.changed_since(undo.marks.state).iter().map(|(_, value)| match value {
            Value::List(items) => size_of_val(&items[..]) as u64,
            Value::Dict(dict) => (dict.len() * build::ENTRY_BYTES) as u64,
            Value::Str(text) => text.len() as u64,
            _ => 0,
        });
        undo.bytes = undo.journal.bytes() + variables.chain(values).sum::<u64>();
        self.undo_bytes += undo.bytes;
        self.undo.push_back(undo);
        while self.undo.len() > UNDO_ENTRIES || self.undo.len() > 1 && self.undo_bytes > UNDO_BYTES {
            let oldest = self.undo.pop_front().expect("there are two at least");
            self.undo_bytes -= oldest.bytes;
            self.session.state.forget(oldest.marks.state, self.undo[0].marks.state);
            self.session.graph.forget_changes(&oldest.marks.graph, &self.undo[0].marks.graph);
            self.free(oldest.orphans.into_iter());
        }
    }

    /// Frees the elements of those that have no pin.
    fn free(&mut self, variables: impl Iterator<Item = VarId>) {
        let Session { graph, machine, .. } = &mut self.session;
        for id in variables {
            if graph.variable(id).pins == 0 {
                machine.release(id);
                graph.forget_values(id);
            }
        }
    }

    /// Takes back the last entry, and gives its text. None if there is none, or it is too far back.
    pub fn undo(&mut self) -> Option<String> {
        let undo = self.undo.pop_back()?;
        self.undo_bytes -= undo.bytes;
        self.last_steps = None;
        self.take_back(undo);
        self.entries.pop().map(|entry| entry.source.text.clone())
    }

    fn take_back(&mut self, undo: Undo) {
        if let Err(error) = self.session.machine.rewind(&self.session.graph, undo.journal) {
            self.session.diagnostics.push(*error.note("some elements that the entry wrote could not be put back"));
        }
        self.pins.rewind(undo.pins);
        self.rewind(undo.marks);
    }

    fn marks(&mut self) -> Marks {
        let Session { checker, state, graph, .. } = &mut self.session;
        Marks { checker: checker.mark(), state: state.mark(), graph: graph.mark() }
    }

    fn rewind(&mut self, marks: Marks) {
        self.session.graph.rewind(marks.graph);
        self.session.state.rewind(marks.state);
        self.session.checker.rewind(marks.checker);
    }

    /// The type of an expression, and for a tensor its shape and tiles. Nothing runs, and nothing changes.
    pub fn type_of(&mut self, name: &str, text: &str) -> Result<String, Failure> {
        let marks = self.marks();
        let described = stack::with_room(|| self.describe(name, text));
        self.rewind(marks);
        described
    }

    fn describe(&mut self, name: &str, text: &str) -> Result<String, Failure> {
        let session = &mut self.session;
        let source = session.sources.add(name, Path::new(""), text);
        let statements = <[Statement; 1]>::try_from(session.check_source(&source, Mode::Prompt)?);
        let Ok([Statement { kind: StatementKind::Echo(value) | StatementKind::Call(value), span }]) = statements else {
            let error = error!(Syntax, "only an expression has a type").hint("for example `:type x[0] + 1`");
            session.diagnostics.push(*error.at(source.span(0..source.text.len())));
            return Err(Failure::Check);
        };
        let (ty, global) = (value.ty.clone(), session.checker.globals);
        if ty.tensor_elem().is_none() {
            return Ok(ty.to_string());
        }
        let kind = StatementKind::Let { pattern: Pattern::Slot(Slot::Global(global), span), value };
        session.build(&[Statement { kind, span }])?;
        Ok(format!("{ty}: {}", describe_tensor(&session.graph, session.state.globals.0[global].view())))
    }

    /// Of the last entry that succeeded, unless that has been undone.
    pub fn profile(&self) -> Option<Profile> {
        self.last_steps.as_ref().map(|_| self.session.subject().profile())
    }

    /// How many entries stand.
    pub fn count(&self) -> usize {
        self.entries.len()
    }

    /// The name of a define that has replaced no `param`.
    pub fn unused_define(&self) -> Option<&str> {
        let is_unused = |define: &&(String, String)| !self.entries.iter().any(|entry| entry.defines.contains(define));
        self.defines.iter().find(is_unused).map(|(name, _)| name.as_str())
    }
}

#[cfg(test)]
mod tests;
