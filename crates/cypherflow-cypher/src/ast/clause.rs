use super::{Expr, ExprKind, Name, Path, Query, Span};

/// One clause of a query.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Clause {
    /// Which clause it is.
    pub kind: ClauseKind,
    /// Where it was written.
    pub span: Span,
}

/// The kinds of clause.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the syntax of each variant names its fields")]
pub enum ClauseKind {
    /// `[OPTIONAL] MATCH paths [WHERE filter]`
    Match(Match),
    /// `UNWIND list AS variable`
    Unwind { list: Expr, variable: Name },
    /// `WITH projection [WHERE filter]`. The filter sees what `ORDER BY` sees, and runs after `LIMIT`.
    With { projection: Projection, filter: Option<Expr> },
    /// `RETURN projection`
    Return(Projection),
    /// `CREATE paths`
    Create(Vec<Path>),
    /// `MERGE path [ON CREATE SET ...] [ON MATCH SET ...]`
    Merge(Box<Merge>),
    /// `SET items`
    Set(Vec<SetItem>),
    /// `REMOVE items`
    Remove(Vec<RemoveItem>),
    /// `[DETACH] DELETE targets`
    Delete { detach: bool, targets: Vec<Expr> },
    /// `FOREACH (variable IN list | body)`, whose body holds updates only.
    Foreach { variable: Name, list: Expr, body: Vec<Clause> },
    /// `CALL name(arguments) [YIELD ...]`
    Call(ProcedureCall),
    /// `CALL [(imports)] { query }`. Without a `RETURN`, it leaves the outer rows as they are.
    Subquery { imports: Imports, query: Query },
}

impl ClauseKind {
    /// Whether this is `CREATE`, `MERGE`, `SET`, `REMOVE`, `DELETE` or `FOREACH`.
    pub fn is_update(&self) -> bool {
        matches!(
            self,
            Self::Create(_)
                | Self::Merge(_)
                | Self::Set(_)
                | Self::Remove(_)
                | Self::Delete { .. }
                | Self::Foreach { .. }
        )
    }

    /// The keyword that starts the clause.
    pub fn keyword(&self) -> &'static str {
        match self {
            Self::Match(Match { optional: true, .. }) => "OPTIONAL MATCH",
            Self::Match(_) => "MATCH",
            Self::Unwind { .. } => "UNWIND",
            Self::With { .. } => "WITH",
            Self::Return(_) => "RETURN",
            Self::Create(_) => "CREATE",
            Self::Merge(_) => "MERGE",
            Self::Set(_) => "SET",
            Self::Remove(_) => "REMOVE",
            Self::Delete { .. } => "DELETE",
            Self::Foreach { .. } => "FOREACH",
            Self::Call(_) | Self::Subquery { .. } => "CALL",
        }
    }
}

impl From<ClauseKind> for Clause {
    fn from(kind: ClauseKind) -> Self {
        Self { kind, span: Span::default() }
    }
}

/// `[OPTIONAL] MATCH paths [WHERE filter]`
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Match {
    /// Whether a row without a match is kept, with nulls.
    pub optional: bool,
    /// At least one.
    pub paths: Vec<Path>,
    /// The `WHERE` predicate.
    pub filter: Option<Expr>,
}

/// `MERGE path [ON CREATE SET ...] [ON MATCH SET ...]`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Merge {
    /// What to find or create.
    pub path: Path,
    /// The items of every `ON CREATE SET`, in order.
    pub on_create: Vec<SetItem>,
    /// The items of every `ON MATCH SET`, in order.
    pub on_match: Vec<SetItem>,
}

/// The body of `WITH` and `RETURN`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Projection {
    /// `DISTINCT`
    pub distinct: bool,
    /// `*`: every variable that is not [hidden](super::is_hidden) and that no item redefines, sorted
    /// by name, before the items.
    pub star: bool,
    /// The columns written out.
    pub items: Vec<ProjectionItem>,
    /// `ORDER BY`. It sees the columns, and also the earlier variables unless the projection is
    /// `DISTINCT` or aggregates; then a part that equals an item's expression stands for that column.
    pub order_by: Vec<SortItem>,
    /// `SKIP` or `OFFSET`; uses no variables.
    pub skip: Option<Box<Expr>>,
    /// `LIMIT`; uses no variables.
    pub limit: Option<Box<Expr>>,
}

/// `expr [AS alias]`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ProjectionItem {
    /// The value.
    pub expr: Expr,
    /// The name after `AS`.
    pub alias: Option<Name>,
    /// The source text of `expr`. Empty when there is an alias.
    pub text: String,
}

impl ProjectionItem {
    /// `expr AS alias`
    pub fn aliased(expr: Expr, alias: impl Into<Name>) -> Self {
        Self { expr, alias: Some(alias.into()), text: String::new() }
    }

    /// The column's name: the alias, else the variable's name, else the source text.
    pub fn name(&self) -> &str {
        match (&self.alias, &self.expr.kind) {
            (Some(name), _) | (None, ExprKind::Variable(name)) => name.as_str(),
            (None, _) => &self.text,
        }
    }
}

/// `expr [ASC | DESC]`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SortItem {
    /// The sort key.
    pub expr: Expr,
    /// `DESC`
    pub descending: bool,
}

/// One assignment of `SET`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the syntax of each variant names its fields")]
pub enum SetItem {
    /// `target.key = value`
    Property { target: Expr, key: Name, value: Expr },
    /// `target[key] = value`
    ByKey { target: Expr, key: Expr, value: Expr },
    /// `variable = value`
    Replace { variable: Name, value: Expr },
    /// `variable += value`
    Extend { variable: Name, value: Expr },
    /// `variable:Label:Label`
    Labels { variable: Name, labels: Vec<Name> },
}

/// One item of `REMOVE`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the syntax of each variant names its fields")]
pub enum RemoveItem {
    /// `target.key`
    Property { target: Expr, key: Name },
    /// `target[key]`
    ByKey { target: Expr, key: Expr },
    /// `variable:Label:Label`
    Labels { variable: Name, labels: Vec<Name> },
}

/// `CALL name(arguments) [YIELD ...]`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ProcedureCall {
    /// The whole dotted name, such as `db.labels`.
    pub name: Name,
    /// `None` without parentheses, in a standalone call only: the parameters are its arguments.
    pub arguments: Option<Vec<Expr>>,
    /// Which outputs become variables.
    pub yields: Yield,
}

/// What follows a procedure call.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the syntax of each variant names its fields")]
pub enum Yield {
    /// No `YIELD`: a standalone call returns every output, and any other binds nothing.
    Omitted,
    /// `YIELD *`, in a standalone call only.
    All,
    /// `YIELD items [WHERE filter]`
    Items { items: Vec<YieldItem>, filter: Option<Expr> },
}

/// `field [AS alias]`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct YieldItem {
    /// The procedure's output.
    pub field: Name,
    /// The name after `AS`.
    pub alias: Option<Name>,
}

impl YieldItem {
    /// The variable that the item binds.
    pub fn variable(&self) -> &Name {
        self.alias.as_ref().unwrap_or(&self.field)
    }
}

/// Which outer variables a `CALL { }` sees.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Imports {
    /// `CALL { }`: a branch's first clause sees them all if it is a `WITH`; nothing else sees any.
    LeadingWith,
    /// `CALL (*) { }`: all of them, in every clause, even after a `WITH`.
    All,
    /// `CALL (a, b) { }`: these, in every clause, even after a `WITH`.
    Variables(Vec<Name>),
}
