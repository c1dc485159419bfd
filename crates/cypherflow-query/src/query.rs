use std::{ops::ControlFlow, sync::Arc};

use cypherflow_cypher::{
    ast::{Mode, SchemaCommand, Statement, StatementKind},
    check, parse,
};
use cypherflow_graph::{ArcStr, GraphRead, GraphWrite, Value};

use crate::{
    Context, Error, Passes, Paused, Procedures, Rows,
    compile::Compiler,
    error::Result,
    explain,
    plan::{Layout, Union},
    run::{Access, Flow, Machine},
    schema,
};

/// A compiled statement. It is cheap to clone, and runs on any graph with any parameters.
#[derive(Clone, Debug)]
pub struct Query(pub(crate) Arc<Compiled>);

#[derive(Debug)]
pub(crate) struct Compiled {
    pub text: ArcStr,
    pub mode: Mode,
    pub body: Body,
    pub layout: Layout,
    columns: Arc<[String]>,
    writes: bool,
}

#[derive(Debug)]
pub(crate) enum Body {
    Query(Union),
    Schema(SchemaCommand),
}

/// Where the rows go, unless they are all kept.
type Listener<'a> = Option<&'a mut dyn FnMut(Vec<Value>) -> ControlFlow<()>>;

impl Query {
    /// Parses, checks and plans `text`.
    pub fn new(text: &str, procedures: &Procedures) -> Result<Self> {
        Self::with_passes(text, procedures, Passes::ALL)
    }

    /// [`new`](Self::new) with only some optimisations, to compare plans.
    pub fn with_passes(text: &str, procedures: &Procedures, passes: Passes) -> Result<Self> {
        let statement = parse(text).map_err(|error| Error::from(error).with_text(text))?;
        Self::build(statement, text, procedures, passes)
    }

    /// Checks and plans a syntax tree. Errors quote `text`, if its spans point into one.
    pub fn from_ast(
        statement: Statement,
        text: Option<&str>,
        procedures: &Procedures,
    ) -> Result<Self> {
        Self::build(statement, text.unwrap_or_default(), procedures, Passes::ALL)
    }

    fn build(
        statement: Statement,
        text: &str,
        procedures: &Procedures,
        passes: Passes,
    ) -> Result<Self> {
        check(&statement).map_err(|error| Error::from(error).with_text(text))?;
        let mode = statement.mode;
        let (body, layout, columns, writes) = match statement.kind {
            StatementKind::Query(query) => {
                let mut compiler = Compiler::new(Some(procedures), passes, mode != Mode::Run);
                let compiled = compiler.statement(&query);
                let (union, columns) = compiled.map_err(|error| error.with_text(text))?;
                let columns = columns.into_iter().map(String::from).collect();
                (Body::Query(union), compiler.into_layout(), columns, query.writes())
            }
            StatementKind::Schema(command) => {
                let lists = schema::is_listing(&command);
                let columns =
                    schema::COLUMNS.iter().filter(|_| lists).map(|column| column.0.into());
                (Body::Schema(command), Layout::default(), columns.collect(), !lists)
            }
        };
        let writes = writes && mode != Mode::Explain;
        Ok(Self(Arc::new(Compiled { text: text.into(), mode, body, layout, columns, writes })))
    }

    /// The names of the columns that it returns.
    pub fn columns(&self) -> &Arc<[String]> {
        &self.0.columns
    }

    /// Whether running it may change the graph. `EXPLAIN` never does.
    pub fn writes(&self) -> bool {
        self.0.writes
    }

    /// The names of the parameters that it needs.
    pub fn parameters(&self) -> impl Iterator<Item = &str> {
        self.0.layout.parameters.iter().map(|(name, _)| name.as_str())
    }

    /// Runs a statement that does not [write](Self::writes).
    pub fn read(&self, graph: &dyn GraphRead, context: &Context) -> Result<Rows> {
        self.run(Access::Read(graph), context, None)
    }

    /// Runs any statement. After an error the graph may hold some of its writes, which the caller
    /// rolls back.
    pub fn write(&self, graph: &mut dyn GraphWrite, context: &Context) -> Result<Rows> {
        self.run(Access::write(graph), context, None)
    }

    /// [`read`](Self::read), giving each row to `each` as soon as it is known, until that breaks. The
    /// outcome holds no rows.
    pub fn stream(
        &self,
        graph: &dyn GraphRead,
        context: &Context,
        mut each: impl FnMut(Vec<Value>) -> ControlFlow<()>,
    ) -> Result<Rows> {
        self.run(Access::Read(graph), context, Some(&mut each))
    }

    /// Runs everything up to and including the last clause that writes, and holds the rows for
    /// [`Paused::finish`]. A `UNION` that writes is refused.
    pub fn start(&self, graph: &mut dyn GraphWrite, context: &Context) -> Result<Paused> {
        Paused::start(self, graph, context).map_err(|error| self.locate(error))
    }

    pub(crate) fn run(&self, access: Access, context: &Context, each: Listener) -> Result<Rows> {
        self.execute(access, context, each).map_err(|error| self.locate(error))
    }

    fn execute(&self, mut access: Access, context: &Context, mut each: Listener) -> Result<Rows> {
        let Compiled { mode, body, layout, writes, .. } = &*self.0;
        if *mode == Mode::Explain {
            return Ok(self.outcome(Vec::new(), None));
        }
        if *writes && matches!(access, Access::Read(_)) {
            return Err(Access::read_only());
        }
        let union = match body {
            Body::Query(union) => union,
            Body::Schema(command) => {
                let (mut rows, stats) = schema::run(command, access)?;
                if let Some(each) = each {
                    let _ = rows.drain(..).try_for_each(each);
                }
                return Ok(Rows { stats, ..self.outcome(rows, None) });
            }
        };
        let params = layout.arguments(context.params)?;
        let mut machine = self.machine(access.reborrow(), &params, context)?;
        let mut rows = Vec::new();
        machine.run_union(union, &mut |machine, columns| match &mut each {
            Some(each) if !columns.is_empty() => Ok(each(machine.detach_row(columns)?.0)),
            _ => machine.keep_row(columns, &mut rows).map(Flow::Continue),
        })?;
        machine.settle()?;
        Ok(self.outcome(rows, Some(&machine)))
    }

    #[inline]
    pub(crate) fn machine<'a>(
        &self,
        access: Access<'a>,
        params: &'a [Value],
        context: &Context<'a>,
    ) -> Result<Machine<'a>> {
        let mut machine = Machine::new(access, params, context);
        machine.check_cancel()?;
        machine.state.slots.resize(self.0.layout.slots, Value::Null);
        if self.0.mode == Mode::Profile {
            machine.state.profile = vec![0; self.0.layout.operators];
        }
        Ok(machine)
    }

    #[inline]
    pub(crate) fn outcome(&self, rows: Vec<Vec<Value>>, machine: Option<&Machine>) -> Rows {
        let state = machine.map(|machine| &machine.state);
        let counts = state.map_or(&[][..], |state| &state.profile);
        Rows {
            columns: self.0.columns.clone(),
            rows,
            stats: state.map(|state| state.stats).unwrap_or_default(),
            plan: (self.0.mode != Mode::Run).then(|| explain::describe(&self.0, counts)),
        }
    }

    #[cold]
    pub(crate) fn locate(&self, error: Error) -> Error {
        error.with_text(self.0.text.clone())
    }
}
