/// The broad class of an error, as the openCypher TCK names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DiagnosticClass {
    /// The text is not a valid statement.
    SyntaxError,
    /// A value can never have the type that an operation needs.
    TypeError,
}

impl DiagnosticClass {
    /// The TCK's name for the class.
    pub fn name(self) -> &'static str {
        match self {
            Self::SyntaxError => "SyntaxError",
            Self::TypeError => "TypeError",
        }
    }
}

macro_rules! kinds {
    ($($(#[$doc:meta])* $Kind:ident,)*) => {
        /// What went wrong. Most names are the openCypher TCK's details.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DiagnosticKind {
            $($(#[$doc])* $Kind,)*
        }

        impl DiagnosticKind {
            fn name(self) -> &'static str {
                match self {
                    $(Self::$Kind => stringify!($Kind),)*
                }
            }
        }
    };
}

kinds! {
    /// The text does not follow the grammar.
    UnexpectedSyntax,
    /// Valid Cypher elsewhere that is not supported here.
    Unsupported,
    /// Nesting past [`MAX_NESTING`](crate::MAX_NESTING), or a text of over 4 GiB.
    LimitExceeded,
    /// A malformed number.
    InvalidNumberLiteral,
    /// An integer that does not fit in 64 bits.
    IntegerOverflow,
    /// A float that does not fit in 64 bits.
    FloatingPointOverflow,
    /// A malformed `\u` escape.
    InvalidUnicodeLiteral,
    /// A character that only looks like an operator.
    InvalidUnicodeCharacter,
    /// A malformed length in a relationship pattern.
    InvalidRelationshipPattern,
    /// No function has this name.
    UnknownFunction,
    /// A function has too few or too many arguments.
    InvalidNumberOfArguments,
    /// A procedure call inside a query has no parentheses.
    InvalidArgumentPassingMode,
    /// An operand or argument can never have the type needed.
    InvalidArgumentType,
    /// A property or item is read from a value that can never have any.
    InvalidAccess,
    /// A variable is not in scope.
    UndefinedVariable,
    /// A variable is declared twice.
    VariableAlreadyBound,
    /// A pattern uses a variable as another kind of element than it is.
    VariableTypeConflict,
    /// One `MATCH` uses a relationship variable twice.
    RelationshipUniquenessViolation,
    /// A parameter stands for the properties of a pattern that is matched.
    InvalidParameterUse,
    /// A relationship to create does not have exactly one type.
    NoSingleRelationshipType,
    /// A relationship to create has no direction.
    RequiresDirectedRelationship,
    /// A relationship to create has a length.
    CreatingVarLength,
    /// `DELETE` of a label.
    InvalidDelete,
    /// An aggregate where none is allowed.
    InvalidAggregation,
    /// An aggregate inside another.
    NestedAggregation,
    /// An aggregate is mixed with something that is no grouping key.
    AmbiguousAggregationExpression,
    /// An expression that must be constant is not.
    NonConstantExpression,
    /// A negative `SKIP` or `LIMIT`.
    NegativeIntegerArgument,
    /// Two columns have one name.
    ColumnNameConflict,
    /// An expression in `WITH` has no alias.
    NoExpressionAlias,
    /// `RETURN *` with nothing to return.
    NoVariablesInScope,
    /// The branches of a `UNION` return different columns.
    DifferentColumnsInUnion,
    /// Clauses in an order or place that is not allowed.
    InvalidClauseComposition,
}

impl DiagnosticKind {
    /// The TCK's class for this error.
    pub fn class(self) -> DiagnosticClass {
        match self {
            Self::InvalidAccess => DiagnosticClass::TypeError,
            _ => DiagnosticClass::SyntaxError,
        }
    }

    /// The TCK's detail for this error, such as `UndefinedVariable`.
    pub fn detail(self) -> &'static str {
        match self {
            Self::InvalidAccess => Self::InvalidArgumentType.name(),
            _ => self.name(),
        }
    }
}
