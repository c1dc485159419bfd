//! The loop that runs a stage: forwards through its operators, and back to the newest open choice.

use cypherflow_cypher::DiagnosticKind;
use cypherflow_graph::Value;
use smallvec::SmallVec;

use super::{
    Flow, Machine, Sink, Table, choice::Choice, group::Groups, ops::Memory, sets::Seen,
    sort::Sorter, table::Produced,
};
use crate::{
    Error,
    error::{Result, described},
    plan::{End, Expr, Program, Slot, Stage, Union},
};

const MORE: Flow = Flow::Continue(());

/// One run of a stage.
pub(super) struct Frame<'p> {
    pub stage: &'p Stage,
    pub choices: SmallVec<[Choice; 3]>,
    /// What is left of each `SKIP` and `LIMIT`.
    pub counts: SmallVec<[usize; 2]>,
    /// What operators remember from row to row, by their position.
    pub memory: Vec<Memory>,
    /// Whether a `LIMIT` wants no more rows.
    pub cut: bool,
    pub output: Output<'p>,
}

pub(super) enum Output<'p> {
    Emit,
    Hold(Produced),
    /// The stage's only row is in the slots, where it can stay.
    InPlace,
    Sort(Box<Sorter<'p>>),
    Group(Box<Groups<'p>>),
}

impl<'a> Machine<'a> {
    /// Runs each branch, and gives `sink` each row and the slots of its columns.
    pub fn run_union(
        &mut self,
        union: &Union,
        sink: &mut dyn FnMut(&mut Self, &[Slot]) -> Result<Flow>,
    ) -> Result<()> {
        let mut seen = union.distinct.then(Box::<Seen>::default);
        let held = self.budget.held;
        for branch in &union.branches {
            let columns = &branch.columns;
            let flow =
                self.run_stages(&branch.program.stages, &mut Table::unit(), &mut |machine| {
                    match &mut seen {
                        Some(seen) => match seen.insert_slots(machine, columns)? {
                            true => sink(machine, columns),
                            false => Ok(MORE),
                        },
                        None => sink(machine, columns),
                    }
                })?;
            if flow.is_break() {
                break;
            }
        }
        self.budget.release_to(held);
        Ok(())
    }

    /// Returns whether `sink` still wanted more.
    pub(super) fn run(&mut self, program: &Program, sink: &mut Sink<'_, 'a>) -> Result<Flow> {
        let held = self.budget.held;
        let flow = self.run_stages(&program.stages, &mut Table::unit(), sink)?;
        self.budget.release_to(held);
        Ok(flow)
    }

    pub fn run_stages(
        &mut self,
        stages: &[Stage],
        table: &mut Table,
        sink: &mut Sink<'_, 'a>,
    ) -> Result<Flow> {
        let mut flow = MORE;
        for stage in stages {
            let (hops, ids, trail) = (self.hops.len(), self.ids.len(), self.trail.mark());
            let outcome = self.run_stage(stage, table, sink);
            // Also after an error, which a `Sieve` may overlook.
            self.hops.truncate(hops);
            self.ids.truncate(ids);
            self.trail.restore(trail);
            flow = outcome?;
        }
        Ok(flow)
    }

    #[inline]
    fn run_stage(
        &mut self,
        stage: &Stage,
        table: &mut Table,
        sink: &mut Sink<'_, 'a>,
    ) -> Result<Flow> {
        let output = match &stage.end {
            End::Emit => Output::Emit,
            End::Hold => Output::Hold(Produced::default()),
            End::Sort(sort) => {
                let mut top = None::<usize>;
                for count in &sort.top {
                    top = Some(self.count(count)?.saturating_add(top.unwrap_or(0)));
                }
                Output::Sort(Box::new(Sorter::new(sort, top)))
            }
            End::Group(grouping) => Output::Group(Box::new(Groups::new(grouping))),
        };
        let (choices, counts) = (SmallVec::new(), SmallVec::new());
        let mut frame = Frame { stage, choices, counts, memory: Vec::new(), cut: false, output };
        for count in &stage.counts {
            frame.counts.push(self.count(count)?);
        }
        let (columns, tracked) = (table.columns(&stage.loads), table.has_columns());
        let trail = self.trail.mark();
        for row in 0..table.rows {
            columns.iter().for_each(|&(slot, column)| self.set(slot, column[row].clone()));
            self.trail.restore(trail);
            if self.run_row(&mut frame, tracked.then_some(row), table.rows == 1, sink)?.is_break() {
                return Ok(Flow::Break(()));
            }
            if frame.cut {
                break;
            }
        }
        match frame.output {
            Output::Emit | Output::InPlace => return Ok(MORE),
            Output::Hold(rows) => table.advance(self, stage, rows)?,
            Output::Sort(sorter) => {
                sorter.finish(self).and_then(|rows| table.advance(self, stage, rows))?
            }
            Output::Group(groups) => *table = groups.finish(self)?,
        }
        self.count_rows(stage, stage.ops.len(), table.rows);
        table.unpack_if_single(self);
        Ok(MORE)
    }

    #[inline]
    fn run_row(
        &mut self,
        frame: &mut Frame,
        parent: Option<usize>,
        only: bool,
        sink: &mut Sink<'_, 'a>,
    ) -> Result<Flow> {
        let (stage, mut at) = (frame.stage, 0);
        loop {
            self.tick(1)?;
            let mut next = None;
            if let Some(op) = stage.ops.get(at) {
                next = self.enter(frame, op, at)?;
            } else {
                match &mut frame.output {
                    Output::Emit | Output::InPlace => {
                        if sink(self)?.is_break() {
                            return Ok(Flow::Break(()));
                        }
                    }
                    Output::Hold(rows) if only && rows.rows == 0 && frame.choices.is_empty() => {
                        self.count_rows(stage, at, 1);
                        frame.output = Output::InPlace;
                    }
                    Output::Hold(rows) => rows.push(self, &stage.keeps, parent)?,
                    Output::Sort(sorter) => sorter.push(self, &stage.keeps, parent)?,
                    Output::Group(groups) => groups.push(self)?,
                }
            }
            while next.is_none() {
                let Some(choice) = frame.choices.last() else { return Ok(MORE) };
                at = choice.at;
                next = self.resume(frame)?;
            }
            self.count_rows(stage, at, 1);
            at = next.unwrap_or(at);
        }
    }

    #[inline]
    pub(super) fn count_rows(&mut self, stage: &Stage, at: usize, rows: usize) {
        if !self.state.profile.is_empty() {
            self.state.profile[stage.first_operator + at] += rows as u64;
        }
    }

    /// The argument of a `SKIP` or `LIMIT`.
    fn count(&mut self, count: &Expr) -> Result<usize> {
        let (kind, found) = match self.eval(count)? {
            Value::Integer(count @ 0..) => return Ok(usize::try_from(count).unwrap_or(usize::MAX)),
            Value::Integer(negative) => {
                (DiagnosticKind::NegativeIntegerArgument, negative.to_string())
            }
            other => (DiagnosticKind::InvalidArgumentType, described(&other)),
        };
        let message = format!("SKIP and LIMIT take an integer that is not negative, not {found}");
        Err(Error::invalid(kind, message, count.span))
    }
}
