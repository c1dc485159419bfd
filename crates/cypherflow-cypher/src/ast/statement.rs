use super::{Clause, ClauseKind, Name, Span};

/// One whole statement.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Statement {
    /// Whether `EXPLAIN` or `PROFILE` came first.
    pub mode: Mode,
    /// What it asks for.
    pub kind: StatementKind,
    /// Where it was written.
    pub span: Span,
}

/// How a statement is to be run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Mode {
    /// Run it.
    #[default]
    Run,
    /// `EXPLAIN`: show the plan and run nothing.
    Explain,
    /// `PROFILE`: run it and show the plan with its counts.
    Profile,
}

/// What a statement asks for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum StatementKind {
    /// Reads or writes data. A standalone `CALL` is a query of that one clause.
    Query(Query),
    /// Changes or lists indexes and constraints.
    Schema(SchemaCommand),
}

/// One or more single queries, joined by `UNION` or by `UNION ALL` (never by both).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Query {
    /// At least one. They return the same column names, though maybe not in the same order.
    pub branches: Vec<SingleQuery>,
    /// True for `UNION`; false for `UNION ALL` and for a lone branch.
    pub distinct: bool,
}

/// A sequence of clauses.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SingleQuery {
    /// At least one.
    pub clauses: Vec<Clause>,
}

/// A command about indexes or constraints.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the syntax of each variant names its fields")]
pub enum SchemaCommand {
    /// `CREATE INDEX [name] [IF NOT EXISTS] FOR (n:label) ON (n.property, ...)`
    CreateIndex { name: Option<Name>, if_not_exists: bool, label: Name, properties: Vec<Name> },
    /// `DROP INDEX name [IF EXISTS]`
    DropIndex { name: Name, if_exists: bool },
    /// `CREATE CONSTRAINT [name] [IF NOT EXISTS] FOR (n:label) REQUIRE n.property IS UNIQUE`
    CreateConstraint { name: Option<Name>, if_not_exists: bool, label: Name, property: Name },
    /// `DROP CONSTRAINT name [IF EXISTS]`
    DropConstraint { name: Name, if_exists: bool },
    /// `SHOW INDEXES`
    ShowIndexes,
    /// `SHOW CONSTRAINTS`
    ShowConstraints,
}

impl Query {
    /// A query without `UNION`.
    pub fn new(clauses: Vec<Clause>) -> Self {
        Self { branches: vec![SingleQuery { clauses }], distinct: false }
    }

    /// Whether any clause writes, in a `CALL { }` or not. Procedures are not counted.
    pub fn writes(&self) -> bool {
        self.branches.iter().flat_map(|branch| &branch.clauses).any(|clause| match &clause.kind {
            ClauseKind::Subquery { query, .. } => query.writes(),
            kind => kind.is_update(),
        })
    }
}

impl From<Query> for Statement {
    fn from(query: Query) -> Self {
        Self { mode: Mode::Run, kind: StatementKind::Query(query), span: Span::default() }
    }
}
