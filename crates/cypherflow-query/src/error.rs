use std::fmt;

use cypherflow_cypher::{Diagnostic, DiagnosticKind, Span, render_span};
use cypherflow_graph::{ArcStr, GraphError, Value};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a statement was refused or failed. `Display` gives the message and the place in the text.
///
/// ```
/// use cypherflow_query::{Category, Procedures, Query};
///
/// let error = Query::new("RETURN x", &Procedures::default()).unwrap_err();
/// assert_eq!(error.category(), Category::BadInput);
/// assert_eq!((error.class(), error.detail()), ("SyntaxError", "UndefinedVariable"));
/// assert!(error.to_string().contains("line 1, column 8"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    span: Span,
    text: ArcStr,
}

/// What the caller can do about an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    /// The statement or its parameters are wrong, whatever the graph holds.
    BadInput,
    /// The statement failed on the data that it met.
    Runtime,
    /// The statement needed more time or memory than it may use.
    Limit,
    /// The statement was cancelled.
    Cancelled,
}

/// What went wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The text is not a valid statement.
    Invalid(DiagnosticKind),
    /// A parameter was not given.
    MissingParameter,
    /// No procedure has this name.
    ProcedureNotFound,
    /// A procedure inside a query has no argument list.
    ImplicitArguments,
    /// A statement that writes was given a graph that can only be read.
    ReadOnly,
    /// A procedure returned an error.
    ProcedureFailed,
    /// `file()` or `files()` could not read what it was given.
    File,
    /// An operand has the wrong type.
    OperandType,
    /// A function's argument has the wrong type.
    ArgumentType,
    /// A bound of `range` is not an integer.
    RangeType,
    /// A map was indexed by something other than a string.
    MapKeyType,
    /// An argument is outside the values that its function takes.
    OutOfRange,
    /// The right side of `=~` is not a regular expression.
    InvalidRegex,
    /// An integer was divided by zero.
    DivisionByZero,
    /// An integer does not fit in 64 bits.
    Overflow,
    /// `MERGE` was given a null or NaN property, which it could never find again.
    MergeNull,
    /// An index or constraint exists already, or does not exist.
    Schema,
    /// The graph refused a write, or an element has been deleted.
    Graph(GraphError),
    /// [`Limits::time`](crate::Limits::time) ran out.
    TimeLimit,
    /// [`Limits::memory`](crate::Limits::memory) ran out.
    MemoryLimit,
    /// Lists and maps nest too deep.
    NestingLimit,
    /// [`Context::cancel`](crate::Context::cancel) was set.
    Cancelled,
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let (message, span, text) = (message.into(), Span::default(), ArcStr::new());
        Self(Box::new(Details { kind, message, span, text }))
    }

    /// The error of a statement that was cancelled.
    pub fn cancelled() -> Self {
        Self::new(ErrorKind::Cancelled, "the query was cancelled")
    }

    pub(crate) fn invalid(kind: DiagnosticKind, message: impl Into<String>, span: Span) -> Self {
        Self::new(ErrorKind::Invalid(kind), message).at(span)
    }

    #[cold]
    pub(crate) fn expected(what: &str, found: &Value) -> Self {
        Self::new(ErrorKind::OperandType, format!("expected {what}, found {}", described(found)))
    }

    /// Points at `span`, unless the error has a place already.
    #[cold]
    pub(crate) fn at(mut self, span: Span) -> Self {
        if self.0.span.is_unknown() {
            self.0.span = span;
        }
        self
    }

    /// Supplies the text that the error's span points into, so that `Display` shows the place.
    #[must_use]
    pub fn with_text(mut self, text: impl Into<ArcStr>) -> Self {
        self.0.text = text.into();
        self
    }

    /// What went wrong.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }

    /// The message, without the place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The part of the text at fault; unknown if no one part is.
    pub fn span(&self) -> Span {
        self.0.span
    }

    /// What the caller can do about it.
    pub fn category(&self) -> Category {
        use ErrorKind::*;
        match self.0.kind {
            Invalid(_) | MissingParameter | ProcedureNotFound | ImplicitArguments | ReadOnly => {
                Category::BadInput
            }
            TimeLimit | MemoryLimit | NestingLimit => Category::Limit,
            Cancelled => Category::Cancelled,
            _ => Category::Runtime,
        }
    }

    /// Whether the [category](Self::category) is [`Category::BadInput`].
    pub fn is_bad_input(&self) -> bool {
        self.category() == Category::BadInput
    }

    /// The openCypher TCK's class for the error, such as `TypeError`.
    pub fn class(&self) -> &'static str {
        self.names().0
    }

    /// The openCypher TCK's detail for the error, such as `InvalidArgumentType`.
    pub fn detail(&self) -> &'static str {
        self.names().1
    }

    fn names(&self) -> (&'static str, &'static str) {
        use ErrorKind::*;
        match &self.0.kind {
            Invalid(kind) => (kind.class().name(), kind.detail()),
            MissingParameter => ("ParameterMissing", "MissingParameter"),
            ProcedureNotFound => ("ProcedureError", "ProcedureNotFound"),
            ImplicitArguments => ("SyntaxError", "InvalidArgumentPassingMode"),
            ReadOnly => ("SemanticError", "ReadOnly"),
            ProcedureFailed => ("ProcedureError", "ProcedureCallFailed"),
            File => ("ArgumentError", "UnreadableFile"),
            OperandType => ("TypeError", "InvalidArgumentType"),
            ArgumentType => ("TypeError", "InvalidArgumentValue"),
            RangeType => ("ArgumentError", "InvalidArgumentType"),
            MapKeyType => ("TypeError", "MapElementAccessByNonString"),
            OutOfRange => ("ArgumentError", "NumberOutOfRange"),
            InvalidRegex => ("ArgumentError", "InvalidArgumentValue"),
            DivisionByZero => ("ArithmeticError", "DivisionByZero"),
            Overflow => ("ArithmeticError", "IntegerOverflow"),
            MergeNull => ("SemanticError", "MergeReadOwnWrites"),
            Schema => ("SemanticError", "InvalidSchemaChange"),
            Graph(GraphError::Unstorable { .. }) => ("TypeError", "InvalidPropertyType"),
            Graph(GraphError::Deleted) => ("EntityNotFound", "DeletedEntityAccess"),
            Graph(GraphError::Connected) => ("ConstraintVerificationFailed", "DeleteConnectedNode"),
            Graph(GraphError::NotUnique { .. }) => ("ConstraintValidationFailed", "NotUnique"),
            Graph(_) => ("SemanticError", "WriteRefused"),
            TimeLimit => ("LimitExceeded", "TimeLimit"),
            MemoryLimit => ("LimitExceeded", "MemoryLimit"),
            NestingLimit => ("LimitExceeded", "NestingLimit"),
            Cancelled => ("Cancelled", "Cancelled"),
        }
    }
}

/// The type of `value` with its article.
pub(crate) fn described(value: &Value) -> String {
    match value {
        Value::Null => "null".into(),
        Value::Integer(_) => "an integer".into(),
        other => format!("a {}", other.type_name()),
    }
}

impl From<Diagnostic> for Error {
    fn from(Diagnostic { kind, message, span }: Diagnostic) -> Self {
        Self::invalid(kind, message, span)
    }
}

impl From<GraphError> for Error {
    #[cold]
    fn from(error: GraphError) -> Self {
        let message = error.to_string();
        Self::new(ErrorKind::Graph(error), message)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&render_span(&self.0.message, &self.0.text, self.0.span))
    }
}

impl std::error::Error for Error {}
