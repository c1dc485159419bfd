use std::fmt;

use cypherflow_cypher::{DiagnosticKind, Span, ast::Mode};
use cypherflow_graph::{GraphRead, GraphWrite};

use crate::{
    Context, Error, Query, Rows,
    error::Result,
    plan::{Arguments, Branch, Op},
    query::Body,
    run::{Access, Flow, Machine, State, Table},
};

/// A statement whose writes are done and whose remaining clauses have not begun; see
/// [`Query::start`].
pub struct Paused {
    query: Query,
    progress: Progress,
}

enum Progress {
    /// The statement does not write.
    NotBegun,
    Written {
        params: Arguments,
        state: State,
        table: Table,
    },
    /// The statement is a schema command.
    Done(Rows),
}

impl fmt::Debug for Paused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Paused").field("text", &self.query.0.text).finish_non_exhaustive()
    }
}

impl Clone for Paused {
    fn clone(&self) -> Self {
        self.copy(None)
    }
}

/// The one branch of a statement that has only one.
fn only_branch(query: &Query) -> Option<&Branch> {
    match &query.0.body {
        Body::Query(union) if union.branches.len() == 1 => union.branches.first(),
        _ => None,
    }
}

impl Paused {
    #[inline]
    pub(crate) fn start(
        query: &Query,
        graph: &mut dyn GraphWrite,
        context: &Context,
    ) -> Result<Self> {
        let progress = match only_branch(query) {
            Some(Branch { program, .. }) if query.0.mode != Mode::Explain => {
                let params = query.0.layout.arguments(context.params)?;
                let mut machine = query.machine(Access::write(graph), &params, context)?;
                let mut table = Table::unit();
                let stages = &program.stages[..program.writing_stages];
                let _ = machine.run_stages(stages, &mut table, &mut |_| Ok(Flow::Continue(())))?;
                machine.settle()?;
                let state = machine.state;
                Progress::Written { params, state, table }
            }
            _ if !query.writes() => Progress::NotBegun,
            _ if matches!(query.0.body, Body::Schema(_)) => {
                Progress::Done(query.write(graph, context)?)
            }
            _ => {
                let message = "a UNION cannot write here; use one statement for each part";
                return Err(Error::invalid(DiagnosticKind::Unsupported, message, Span::default()));
            }
        };
        Ok(Self { query: query.clone(), progress })
    }

    /// The statement.
    pub fn query(&self) -> &Query {
        &self.query
    }

    /// Into how many [parts](Self::part) the rest of the statement falls: one for each waiting row if
    /// the remaining clauses take each row by itself, and otherwise one.
    pub fn parts(&self) -> usize {
        let (Progress::Written { table, .. }, Some(Branch { program, .. })) =
            (&self.progress, only_branch(&self.query))
        else {
            return 1;
        };
        let is_local =
            |op: &Op| matches!(op, Op::Let(..) | Op::Filter(_) | Op::Sieve { .. } | Op::Unwind(..));
        match &program.stages[program.writing_stages..] {
            [stage] if stage.ops.iter().all(is_local) => table.len().max(1),
            _ => 1,
        }
    }

    /// A copy that has one of the [`parts`](Self::parts) to finish. The rows of all parts, in order, are
    /// the statement's.
    pub fn part(&self, part: usize) -> Self {
        self.copy(if self.parts() > 1 { Some(part) } else { None })
    }

    fn copy(&self, only_row: Option<usize>) -> Self {
        let progress = match &self.progress {
            Progress::NotBegun => Progress::NotBegun,
            Progress::Done(rows) => Progress::Done(rows.clone()),
            Progress::Written { params, state, table } => Progress::Written {
                params: params.clone(),
                state: state.duplicate(),
                table: only_row.map_or_else(|| table.clone(), |row| table.only(row)),
            },
        };
        Self { query: self.query.clone(), progress }
    }

    /// Runs the remaining clauses on `graph`, in which ids must mean what they did at the start.
    /// `context` should have the same parameters; its limits apply afresh.
    pub fn finish(self, graph: &dyn GraphRead, context: &Context) -> Result<Rows> {
        let Self { query, progress } = self;
        match (progress, only_branch(&query)) {
            (Progress::Done(rows), _) => Ok(rows),
            (Progress::Written { params, state, mut table }, Some(Branch { program, columns })) => {
                let mut machine = Machine::new(Access::Read(graph), &params, context);
                machine.state = state;
                let mut rows = Vec::new();
                let stages = &program.stages[program.writing_stages..];
                let ran = machine.run_stages(stages, &mut table, &mut |machine| {
                    machine.keep_row(columns, &mut rows).map(Flow::Continue)
                });
                let _ = ran.map_err(|error| query.locate(error))?;
                Ok(query.outcome(rows, Some(&machine)))
            }
            _ => query.read(graph, context),
        }
    }
}
