//! Runs the steps that the tiles run: compute sets, element-wise steps and copies.

use std::sync::Arc;

use super::chunks::Chunks;
use super::pace::{Engine, Pace};
use super::{Cycles, Load, LoadKey, Machine, Run, Running};
use crate::diagnostic::Result;
use crate::engine::{Course, Crew, Event, Terms};
use crate::graph::{Action, ComputeSet, Cost, Step, StepId, Work};
use crate::kernel::{Kernel, Task};
use crate::tensor::{Tile, View};

/// What binding a vertex's fields costs, in instructions.
const BINDING: u64 = 20;

impl Running<'_> {
    pub(super) fn work(&mut self, id: StepId, step: &Step, work: &Work) -> Result<()> {
        self.protect_targets(id, work)?;
        self.prepare(work)?;
        match &work.action {
            Action::Copy { to, from, overlaps: false } => self.copy_prepared(to, from),
            Action::Copy { to, from, .. } => {
                self.run.machine.store.restore(to, &self.run.machine.store.snapshot(from)?)
            }
            Action::Map { kernel, views, parameters } => self.map(id, step, kernel, views, parameters)?,
            Action::Vertices { set, tiles } => return self.vertices(id, step, work, set, tiles),
        }
        work.cost.as_ref().map_or(Ok(()), |cost| self.charge_work(id, cost, self.fixed_cycles(cost), 0))
    }

    pub(super) fn has_threads(&self) -> bool {
        self.run.threads > 1 && self.run.engine != Engine::Interp
    }

    fn start(&mut self, id: StepId, kernel: Option<&Arc<Kernel>>, effort: impl FnOnce() -> u64) -> Pace {
        let earlier =
            self.run.machine.efforts.entry(kernel.map_or(0, |kernel| Arc::as_ptr(kernel).addr())).or_default();
        let instructions = kernel.map_or(0, |kernel| kernel.outline.instructions);
        self.pacer.start(self.run.engine, self.run.threads, id, effort, earlier, instructions)
    }

    pub(super) fn crew(&mut self, compiles: bool) -> (&mut Crew, Terms<'_>) {
        let Run { machine, graph, interrupt, max_cycles, engine, itemises, .. } = &mut self.run;
        let (workers, compiler) = (graph.target.workers, compiles.then_some(&machine.compiler));
        let (allowance, shortcuts) = ((*max_cycles - self.effort) / workers, *engine != Engine::Interp);
        (
            &mut machine.crew,
            Terms {
                store: &machine.store,
                workers,
                tiles: &[],
                allowance,
                max_cycles: *max_cycles,
                interrupt,
                shortcuts,
                itemises: *itemises,
                is_rehearsed: false,
                is_eager: *engine == Engine::Eager,
                compiler,
            },
        )
    }

    pub(super) fn start_set(&mut self, id: StepId, set: &ComputeSet) -> Pace {
        let effort = |vertex| {
            let runs = if set.kernel(vertex).multi { 6 } else { 1 };
            set.task(vertex).effort().saturating_mul(runs).saturating_add(BINDING)
        };
        self.start(id, set.kernels.first(), || {
            set.vertices.iter().take(1 << 13).map(effort).fold(0, u64::saturating_add)
        })
    }

    fn vertices(&mut self, id: StepId, step: &Step, work: &Work, set: &Arc<ComputeSet>, tiles: &[Tile]) -> Result<()> {
        let is_steady = self.is_steady(work, set);
        if let (true, Some(cost)) = (is_steady, &work.cost)
            && self.replay(id, work, cost)?
        {
            return Ok(());
        }
        let pace = self.start_set(id, set);
        let (crew, terms) = self.crew(pace.compiles);
        let terms = Terms { tiles, ..terms };
        let outcome = crew.run_batches(set.vertices.len(), pace.in_parallel, Course::Forwards, &|runner, turns| {
            let task = |number: usize| (set.task(&set.vertices[number]), set.vertices[number].slots.depends_on_data());
            runner.run_all(turns, task, &terms)
        });
        let (leaves_gaps, longest) = (!crew.log.gaps.is_empty(), crew.log.longest.saturating_mul(terms.workers));
        self.pacer.finish(id, pace, self.run.threads);
        self.publish(step)?;
        outcome
            .map_err(|(number, fault)| self.vertex_fault(*fault, step, set, &set.vertices[number], tiles[number]))?;

        let Some(cost) = &work.cost else { return Ok(()) };
        let (mut cycles, mut load) = (self.fixed_cycles(cost), Load::default());
        if cost.depends_on_data {
            let (Machine { crew, workers, .. }, mut even) = (&mut *self.run.machine, cycles.compute);
            workers.deal(set, tiles, &crew.log.counted, self.run.graph.target.workers, |tile, own, slots| {
                cycles.compute = cycles.compute.max(own.saturating_add(cost.compute_on(tile)));
                even = even.max(slots.saturating_add(cost.compute_on(tile)));
                load.tiles.add(tile, own);
            });
            (load.uneven, load.statements) = (cycles.compute - even, std::mem::take(&mut crew.log.statements));
            self.run.counters.loads.entry(LoadKey::of(work, step)).or_default().add(&load, 1);
        }
        if is_steady && !leaves_gaps {
            self.record(work, set, cycles, longest, &load);
        }
        self.charge_work(id, cost, cycles, longest)
    }

    fn map(&mut self, id: StepId, step: &Step, kernel: &Arc<Kernel>, views: &[View], parameters: &[u64]) -> Result<()> {
        let pace = self.start(id, Some(kernel), || views[0].size() as u64 * kernel.outline.instructions as u64);
        let ((crew, terms), chunks) = (self.crew(pace.compiles), Chunks::of(&views[0]));
        let outcome = crew.run(chunks.count, pace.in_parallel, |runner, turn| {
            chunks.with_part(views, turn.number, |views| {
                runner.run(Task { kernel, parameters, lengths: &[], views }, &terms, turn)
            })
        });
        self.pacer.finish(id, pace, self.run.threads);
        self.publish(step)?;
        outcome.map_err(|(number, fault)| {
            chunks.with_part(views, number, |views| {
                self.element_wise_fault(*fault, step, Task { kernel, parameters, lengths: &[], views })
            })
        })
    }

    /// Passes on what the tasks printed, warned of and left unwritten.
    fn publish(&mut self, step: &Step) -> Result<()> {
        let Machine { crew, store, .. } = &mut *self.run.machine;
        crew.log.gaps.drain(..).try_for_each(|(view, flags)| store.mark_gaps(&view, &flags))?;
        for event in std::mem::take(&mut crew.log.events) {
            match event {
                Event::Print(text) => self.write_out(&text)?,
                Event::Warning(warning) => {
                    if self.warned.insert((step.site.span, warning.code)) {
                        self.run.warnings.push(*warning.at(step.site.span));
                    }
                }
            }
        }
        Ok(())
    }

    /// `longest` holds the cycles of the longest vertex.
    pub(super) fn charge_work(&mut self, id: StepId, cost: &Cost, cycles: Cycles, longest: u64) -> Result<()> {
        self.run.counters.exchange_bytes = self.run.counters.exchange_bytes.saturating_add(cost.exchange_bytes());
        self.charge(id, cycles, longest)
    }

    pub(super) fn fixed_cycles(&self, cost: &Cost) -> Cycles {
        Cycles::planned(cost, &self.run.graph.target)
    }
}
