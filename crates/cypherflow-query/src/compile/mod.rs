//! From a checked syntax tree to a plan.

mod batch;
mod call;
mod clause;
mod computed;
mod expr;
mod finish;
mod join;
mod order;
mod path_parts;
mod pattern;
mod projection;
mod scope;
mod start;
mod update;

use computed::Computed;
use cypherflow_cypher::{
    DiagnosticKind, Span,
    ast::{self, Name},
};
pub(crate) use expr::{label_set, symbol};
use foldhash::HashMap;
use scope::Scope;

use crate::{
    Error, Passes, Procedures,
    error::Result,
    plan::{End, Expr, Layout, Op, Program, Slot, Stage},
};

pub(crate) struct Compiler<'a> {
    procedures: Option<&'a Procedures>,
    passes: Passes,
    keeps_names: bool,
    /// Whether a `DELETE` may have run, so that a bound element may be gone when a pattern names it.
    deletes: bool,
    layout: Layout,
    parameters: HashMap<&'a str, usize>,
    /// Variables that the caller passes ahead of the parameters, with no slots.
    arguments: &'a [&'a str],
    scope: Scope<'a>,
    computed: Computed<'a>,
    /// The properties of the `MERGE` that is being compiled, by their place in the tree.
    hoisted: HashMap<*const ast::Expr, Slot>,
    unfinished: Unfinished,
}

/// The program that is being compiled.
#[derive(Default)]
struct Unfinished {
    /// Each finished stage with its first slot.
    stages: Vec<(Slot, Stage)>,
    stage: Stage,
    first_slot: Slot,
    writing_stages: usize,
    /// Whether the current stage reads the graph, and whether it writes.
    reads: bool,
    writes: bool,
    /// The paths and lists of the current stage that can be read from the trail.
    on_trail: HashMap<Slot, Expr>,
}

impl<'a> Compiler<'a> {
    pub fn new(procedures: Option<&'a Procedures>, passes: Passes, keeps_names: bool) -> Self {
        Self {
            procedures,
            passes,
            keeps_names,
            deletes: false,
            layout: Layout::default(),
            parameters: HashMap::default(),
            arguments: &[],
            scope: Scope::new(),
            computed: Computed::default(),
            hoisted: HashMap::default(),
            unfinished: Unfinished::default(),
        }
    }

    pub fn into_layout(self) -> Layout {
        self.layout
    }

    /// Makes `names` stand for the first arguments.
    pub fn take_arguments(&mut self, names: &'a [&'a str]) {
        self.arguments = names;
    }

    /// Gives `name` a new slot.
    pub fn declare(&mut self, name: &'a str) -> Slot {
        let slot = self.new_slot();
        self.bind(name, slot);
        slot
    }

    fn bind(&mut self, name: &'a str, slot: Slot) {
        if self.keeps_names {
            self.layout.names.entry(slot).or_insert_with(|| name.to_owned());
        }
        self.scope.bind(name, slot);
    }

    fn new_slot(&mut self) -> Slot {
        self.layout.slots += 1;
        self.layout.slots - 1
    }

    fn variable(&self, name: &Name) -> Result<Expr> {
        use crate::plan::Operation::{Parameter, Slot};
        let argument = || self.arguments.iter().position(|known| *known == name.as_str());
        let op = self.scope.get(name.as_str()).map(Slot).or_else(|| argument().map(Parameter));
        op.map(|op| Expr::new(op, [], name.span)).ok_or_else(|| {
            let message = format!("the variable `{name}` is not defined");
            Error::invalid(DiagnosticKind::UndefinedVariable, message, name.span)
        })
    }

    fn parameter(&mut self, name: &'a str, span: Span) -> Expr {
        let all = &mut self.layout.parameters;
        let number = *self.parameters.entry(name).or_insert_with(|| {
            all.push((name.to_owned(), span));
            all.len() - 1
        });
        Expr::new(crate::plan::Operation::Parameter(self.arguments.len() + number), [], span)
    }

    fn emit(&mut self, op: Op) {
        self.unfinished.stage.ops.push(op);
    }

    /// The slot that holds `expr`.
    fn store(&mut self, expr: Expr) -> Slot {
        expr.as_slot().unwrap_or_else(|| {
            let slot = self.new_slot();
            self.emit(Op::Let(slot, expr));
            slot
        })
    }

    /// Ends the current stage. Slots belong to the stage during which they were made.
    fn end_stage(&mut self, end: End) {
        let program = &mut self.unfinished;
        let stage = Stage { end, ..std::mem::take(&mut program.stage) };
        program.stages.push((program.first_slot, stage));
        program.first_slot = self.layout.slots;
        if program.writes {
            program.writing_stages = program.stages.len();
        }
        (program.reads, program.writes) = (false, false);
        program.on_trail = HashMap::default();
    }

    /// Compiles a program inside the current one. `body` gives the slots that it returns.
    fn program(
        &mut self,
        repeats_matter: bool,
        body: impl FnOnce(&mut Self) -> Result<Vec<Slot>>,
    ) -> Result<(Program, Vec<Slot>)> {
        let inner = Unfinished { first_slot: self.layout.slots, ..Unfinished::default() };
        let outer = std::mem::replace(&mut self.unfinished, inner);
        let columns = body(self)?;
        self.end_stage(End::Emit);
        let inner = std::mem::replace(&mut self.unfinished, Unfinished { reads: true, ..outer });
        Ok((self.finish(inner, &columns, repeats_matter), columns))
    }

    /// A program of one stage, all of whose slots exist already.
    fn program_of(&mut self, ops: Vec<Op>) -> Program {
        let stages = vec![(self.layout.slots, Stage { ops, ..Stage::default() })];
        self.finish(Unfinished { stages, ..Unfinished::default() }, &[], true)
    }
}
