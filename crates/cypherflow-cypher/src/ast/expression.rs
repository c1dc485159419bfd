use std::hash::{Hash, Hasher};

use super::{Aggregate, Function, LabelExpr, Name, Path, Query, Span};

/// An expression. Parentheses leave no node of their own.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Expr {
    /// Which expression it is.
    pub kind: ExprKind,
    /// Where it was written.
    pub span: Span,
}

/// The kinds of expression.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the syntax of each variant names its fields")]
pub enum ExprKind {
    /// `null`, `true`, `-1`, `2.5`, `'text'`
    Literal(Literal),
    /// `name`
    Variable(Name),
    /// `$name`
    Parameter(String),
    /// `[a, b]`
    List(Vec<Expr>),
    /// `{key: value}`; of two equal keys, the last wins.
    Map(Vec<(Name, Expr)>),
    /// `target.key`
    Property { target: Box<Expr>, key: Name },
    /// `target[index]`
    Index { target: Box<Expr>, index: Box<Expr> },
    /// `target[from..to]`
    Slice { target: Box<Expr>, from: Option<Box<Expr>>, to: Option<Box<Expr>> },
    /// `target:labels`, on a node or a relationship.
    HasLabels { target: Box<Expr>, labels: Box<LabelExpr> },
    /// `NOT operand`, `-operand`, `operand IS NULL`, ...
    Unary { op: UnaryOp, operand: Box<Expr> },
    /// `a AND b AND c`: two operands or more.
    Logical { op: LogicalOp, operands: Vec<Expr> },
    /// `first + a - b`, folded from the left.
    Arithmetic { first: Box<Expr>, rest: Vec<(ArithmeticOp, Expr)> },
    /// `first < a <= b`, which means `first < a AND a <= b`.
    Comparison { first: Box<Expr>, rest: Vec<(ComparisonOp, Expr)> },
    /// `left IN right`, `left STARTS WITH right`, ...
    Predicate { op: PredicateOp, left: Box<Expr>, right: Box<Expr> },
    /// `function(arguments)`
    Function { function: Function, arguments: Vec<Expr> },
    /// `function([DISTINCT] arguments)`; `count(*)` is [`Aggregate::Count`] without arguments.
    Aggregate { function: Aggregate, distinct: bool, arguments: Vec<Expr> },
    /// `CASE ... END`
    Case(Box<Case>),
    /// `[x IN list WHERE filter | map]`
    ListComprehension(Box<ListComprehension>),
    /// `all(x IN list WHERE filter)` and its kin; the filter is always there.
    Quantified { quantifier: Quantifier, iteration: Box<Iteration> },
    /// `reduce(accumulator = initial, x IN list | step)`
    Reduce(Box<Reduce>),
    /// `target {.key, key: value, variable, .*}`
    MapProjection { target: Box<Expr>, items: Vec<MapProjectionItem> },
    /// `(a)-->(b)` as a predicate: whether it matches. It binds no new variables.
    Pattern(Box<Path>),
    /// `shortestPath((a)-[*]->(b))` as a value: a path or null; for `allShortestPaths`, a list.
    ShortestPath(Box<Path>),
    /// `[(a)-->(b) WHERE filter | map]`
    PatternComprehension(Box<PatternComprehension>),
    /// `EXISTS { query }` and its kin. Outer variables are visible in every clause, even after a
    /// `WITH`. `EXISTS { pattern WHERE filter }` and `exists(pattern)` arrive as a lone `MATCH`.
    Subquery { kind: SubqueryKind, query: Box<Query> },
}

/// A value written out. Floats compare by their bits, as spellings and not as numbers.
#[derive(Clone, Debug)]
pub enum Literal {
    /// `null`
    Null,
    /// `true` or `false`
    Boolean(bool),
    /// An integer, with its sign.
    Integer(i64),
    /// A float, with its sign.
    Float(f64),
    /// A string, with its escapes resolved.
    String(String),
}

impl Literal {
    fn identity(&self) -> (u8, u64, &str) {
        match self {
            Self::Null => (0, 0, ""),
            Self::Boolean(value) => (1, u64::from(*value), ""),
            Self::Integer(value) => (2, value.cast_unsigned(), ""),
            Self::Float(value) => (3, value.to_bits(), ""),
            Self::String(value) => (4, 0, value),
        }
    }
}

impl PartialEq for Literal {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Literal {}

impl Hash for Literal {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

/// The operators of one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    /// `NOT a`
    Not,
    /// `-a`
    Minus,
    /// `+a`
    Plus,
    /// `a IS NULL`
    IsNull,
    /// `a IS NOT NULL`, also written `exists(a.key)`.
    IsNotNull,
}

/// The operators of three-valued logic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LogicalOp {
    /// `AND`
    And,
    /// `OR`
    Or,
    /// `XOR`
    Xor,
}

/// The operators that compute a value from two. All associate to the left, `^` too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ArithmeticOp {
    /// `+`
    Add,
    /// `-`
    Subtract,
    /// `*`
    Multiply,
    /// `/`
    Divide,
    /// `%`
    Modulo,
    /// `^`
    Power,
    /// `||`, of two strings or two lists.
    Concatenate,
}

/// The operators that compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ComparisonOp {
    /// `=`
    Equal,
    /// `<>` or `!=`
    NotEqual,
    /// `<`
    Less,
    /// `<=`
    LessOrEqual,
    /// `>`
    Greater,
    /// `>=`
    GreaterOrEqual,
}

/// The tests on lists and strings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PredicateOp {
    /// `IN`
    In,
    /// `STARTS WITH`
    StartsWith,
    /// `ENDS WITH`
    EndsWith,
    /// `CONTAINS`
    Contains,
    /// `=~`
    Matches,
}

/// How many items must satisfy a predicate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Quantifier {
    /// `all`
    All,
    /// `any`
    Any,
    /// `none`
    None,
    /// `single`
    Single,
}

/// What a subquery expression makes of its rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SubqueryKind {
    /// `EXISTS { }`: whether there are any.
    Exists,
    /// `COUNT { }`: how many there are.
    Count,
    /// `COLLECT { }`: the list of their one column.
    Collect,
}

/// `CASE [subject] WHEN a THEN b ... [ELSE otherwise] END`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Case {
    /// If present, each `WHEN` is a value compared with it, and not a predicate.
    pub subject: Option<Expr>,
    /// Each `WHEN` with its `THEN`.
    pub branches: Vec<(Expr, Expr)>,
    /// `ELSE`
    pub otherwise: Option<Expr>,
}

/// `variable IN list [WHERE filter]`. The variable may shadow an outer one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Iteration {
    /// Bound to each item in turn.
    pub variable: Name,
    /// The items.
    pub list: Expr,
    /// The `WHERE` predicate.
    pub filter: Option<Expr>,
}

/// `[iteration | map]`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ListComprehension {
    /// The items to keep.
    pub iteration: Iteration,
    /// What to make of each; the item itself if absent.
    pub map: Option<Expr>,
}

/// `reduce(accumulator = initial, variable IN list | step)`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reduce {
    /// Bound to the value so far.
    pub accumulator: Name,
    /// The first value.
    pub initial: Expr,
    /// Bound to each item in turn.
    pub variable: Name,
    /// The items.
    pub list: Expr,
    /// The next value.
    pub step: Expr,
}

/// `[path WHERE filter | map]`. The path's new variables are local to it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PatternComprehension {
    /// What to match.
    pub path: Path,
    /// The `WHERE` predicate.
    pub filter: Option<Expr>,
    /// What to make of each match.
    pub map: Expr,
}

/// One item of a map projection.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum MapProjectionItem {
    /// `.*`
    AllProperties,
    /// `.key`
    Property(Name),
    /// `key: value`; a lone `variable` arrives as `variable: variable`.
    Entry(Name, Expr),
}

impl Expr {
    /// Whether this expression itself, apart from those inside it, looks for a pattern in the graph.
    pub fn is_search(&self) -> bool {
        use ExprKind::{Pattern, PatternComprehension, ShortestPath, Subquery};
        matches!(
            self.kind,
            Pattern(_) | ShortestPath(_) | PatternComprehension(_) | Subquery { .. }
        )
    }

    /// `name`
    pub fn variable(name: impl Into<Name>) -> Self {
        let name = name.into();
        Self { span: name.span, kind: ExprKind::Variable(name) }
    }

    /// `self.key`
    pub fn property(self, key: impl Into<Name>) -> Self {
        ExprKind::Property { target: Box::new(self), key: key.into() }.into()
    }

    /// The variable's name, if the expression is just a variable.
    pub fn as_variable(&self) -> Option<&Name> {
        match &self.kind {
            ExprKind::Variable(name) => Some(name),
            _ => None,
        }
    }
}

impl From<ExprKind> for Expr {
    fn from(kind: ExprKind) -> Self {
        Self { kind, span: Span::default() }
    }
}

impl From<Literal> for Expr {
    fn from(literal: Literal) -> Self {
        ExprKind::Literal(literal).into()
    }
}
