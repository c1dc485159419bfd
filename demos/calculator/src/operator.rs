//! The five operators, and their names in the graph.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Raise,
}

impl Operator {
    /// In order of declaration, so `operator as usize` is an index.
    pub const ALL: [Self; 5] =
        [Self::Add, Self::Subtract, Self::Multiply, Self::Divide, Self::Raise];

    pub fn task_name(self) -> &'static str {
        match self {
            Self::Add => "Addition",
            Self::Subtract => "Subtraction",
            Self::Multiply => "Multiplication",
            Self::Divide => "Division",
            Self::Raise => "Exponentiation",
        }
    }

    /// The types of the relationships that lead from the left and the right operand to the result.
    pub fn roles(self) -> [&'static str; 2] {
        match self {
            Self::Add => ["AUGEND", "ADDEND"],
            Self::Subtract => ["MINUEND", "SUBTRAHEND"],
            Self::Multiply => ["MULTIPLICAND", "MULTIPLIER"],
            Self::Divide => ["DIVIDEND", "DIVISOR"],
            Self::Raise => ["BASE", "EXPONENT"],
        }
    }
}
