//! Makes the steps of a library call again, for other variables that lie just as the first ones did. That takes a
//! small part of the time that planning does.

use std::ops::Range;
use std::sync::Arc;

use super::{Action, Block, Graph, Site, Step, StepId, StepKind, Variable, Work, Write};
use crate::diagnostic::Result;
use crate::tensor::{VarId, View};

/// What a call added to the graph. It holds until the steps are measured or taken back.
#[derive(Debug)]
pub struct Recording {
    inputs: Vec<VarId>,
    first_variable: usize,
    variables: Vec<Variable>,
    pub(super) first_step: usize,
    /// One for each step.
    continues: Vec<bool>,
    block: Block,
    fallbacks: Range<usize>,
    result: View,
}

/// Where a recording begins.
pub struct Start {
    outer: Block,
    variables: usize,
    steps: usize,
    fallbacks: usize,
}

/// From the variables and steps of a recording to those of its repeat.
struct Renaming<'a> {
    recording: &'a Recording,
    inputs: &'a [VarId],
    first_variable: usize,
    first_step: usize,
}

impl Graph {
    pub fn start_recording(&mut self) -> Result<Start> {
        let (variables, steps, fallbacks) = (self.variables.len(), self.steps.len(), self.fallbacks.0.len());
        Ok(Start { outer: self.open_block()?, variables, steps, fallbacks })
    }

    /// `inputs` are all the earlier variables that the call has mentioned.
    pub fn finish_recording(&mut self, start: Start, inputs: &[VarId], result: &View) -> Recording {
        let block = self.close_block(start.outer);
        self.block.extend(&block);
        Recording {
            inputs: inputs.into(),
            first_variable: start.variables,
            variables: self.variables[start.variables..].into(),
            first_step: start.steps,
            continues: self.steps[start.steps..].iter().map(|step| step.continues).collect(),
            block,
            fallbacks: start.fallbacks..self.fallbacks.0.len(),
            result: result.clone(),
        }
    }

    /// Gives the result.
    pub fn repeat_recording(&mut self, recording: &Recording, inputs: &[VarId], name: &Arc<str>, site: &Site) -> View {
        let renaming =
            Renaming { recording, inputs, first_variable: self.variables.len(), first_step: self.steps.len() };
        self.variables.extend(recording.variables.iter().map(|variable| variable.made_again(name, site.span)));
        for (number, &continues) in (recording.first_step..).zip(&recording.continues) {
            let (kind, depth) = (renaming.kind(&self.steps[number].kind), self.steps[number].depth);
            self.steps.push(Step { kind, name: name.clone(), site: site.clone(), continues, depth });
        }
        for number in recording.fallbacks.clone() {
            let (id, kind) = &self.fallbacks.0[number];
            self.fallbacks.0.push((renaming.step(*id), renaming.kind(kind)));
        }
        self.block.extend(renaming.block(&recording.block));
        renaming.view(&recording.result)
    }
}

impl Renaming<'_> {
    fn variable(&self, id: VarId) -> VarId {
        match id.index().checked_sub(self.recording.first_variable) {
            Some(number) => VarId((self.first_variable + number) as u32),
            None => self.inputs[self.recording.inputs.iter().position(|&input| input == id).expect("it is an input")],
        }
    }

    fn view(&self, view: &View) -> View {
        view.renamed(&|id| self.variable(id))
    }

    fn step(&self, id: StepId) -> StepId {
        StepId((id.index() - self.recording.first_step + self.first_step) as u32)
    }

    fn block(&self, block: &[StepId]) -> Block {
        block.iter().map(|&id| self.step(id)).collect()
    }

    fn kind(&self, kind: &StepKind) -> StepKind {
        match kind {
            StepKind::Declare { variable, initial } => StepKind::Declare {
                variable: self.variable(*variable),
                initial: initial.as_ref().map(|view| self.view(view)),
            },
            StepKind::Work(work) => StepKind::Work(Arc::new(self.work(work))),
            StepKind::Repeat { count, body } => StepKind::Repeat { count: *count, body: self.block(body) },
            StepKind::Budget { limits, body } => StepKind::Budget { limits: *limits, body: self.block(body) },
            _ => unreachable!("no call that is recorded makes such a step"),
        }
    }

    fn work(&self, Work { action, cost, reads, writes }: &Work) -> Work {
        let action = match action {
            Action::Vertices { set, tiles } => {
                Action::Vertices { set: Arc::new(set.with_views(|view| self.view(view))), tiles: tiles.clone() }
            }
            Action::Map { kernel, views, parameters } => Action::Map {
                kernel: kernel.clone(),
                views: views.iter().map(|view| self.view(view)).collect(),
                parameters: parameters.clone(),
            },
            Action::Copy { to, from, overlaps } => {
                Action::Copy { to: self.view(to), from: self.view(from), overlaps: *overlaps }
            }
        };
        Work {
            action,
            cost: cost.clone(),
            reads: reads.iter().map(|&id| self.variable(id)).collect(),
            writes: writes
                .iter()
                .map(|write| Write { variable: self.variable(write.variable), ..write.clone() })
                .collect(),
        }
    }
}
