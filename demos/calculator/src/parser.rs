//! From an expression to the graph that computes it.
//!
//! Operators wait on a stack until their right operand is complete (the shunting-yard algorithm).
//! Nothing recurses, so no input can overflow the thread's stack.

use cypherflow::{ExpressionParser, Labels, NodeKey, ParseError, Subgraph, Submission, Symbol};

use crate::{
    number::Number,
    operator::Operator,
    token::{Kind, Token, Tokens},
};

/// How deep parentheses may nest. An expression may be of any length.
pub const MAX_NESTING: usize = 1000;

/// The parser. It holds the graph's names, so that they are interned once and not for every node.
pub struct Arithmetic {
    number: Labels,
    value: Symbol,
    roles: [[Symbol; 2]; Operator::ALL.len()],
}

impl Arithmetic {
    pub fn new() -> Self {
        let roles = Operator::ALL.map(|operator| operator.roles().map(Symbol::new));
        Self { number: "Number".into(), value: "value".into(), roles }
    }
}

impl ExpressionParser for Arithmetic {
    fn name(&self) -> &str {
        "calculator"
    }

    fn parse(&self, expression: &str) -> Result<Submission, ParseError> {
        let mut reader = Reader {
            names: self,
            tokens: Tokens::new(expression),
            graph: Subgraph::new(),
            waiting: Vec::new(),
            depth: 0,
        };
        let result = reader.expression()?;
        reader.graph.column("value", result, self.value);
        Ok(reader.graph.into())
    }
}

/// How tightly an operator binds, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    Sum,
    Product,
    Sign,
    Power,
}

impl Precedence {
    fn of(operator: Operator) -> Self {
        match operator {
            Operator::Add | Operator::Subtract => Self::Sum,
            Operator::Multiply | Operator::Divide => Self::Product,
            Operator::Raise => Self::Power,
        }
    }
}

/// Something that has begun and not ended.
enum Waiting {
    Parenthesis,
    /// With its left operand.
    Operation(NodeKey, Operator, Precedence),
}

struct Reader<'a> {
    names: &'a Arithmetic,
    tokens: Tokens<'a>,
    graph: Subgraph,
    waiting: Vec<Waiting>,
    /// How many parentheses are open.
    depth: usize,
}

impl Reader<'_> {
    /// Reads to the end, and returns the node of the result.
    fn expression(&mut self) -> Result<NodeKey, ParseError> {
        let mut node = self.operand()?;
        loop {
            let token = self.tokens.next();
            match token.kind {
                Kind::Operator(operator) => {
                    let precedence = Precedence::of(operator);
                    // `**` groups to the right, so it completes nothing on its left.
                    if operator != Operator::Raise {
                        node = self.complete(precedence, node);
                    }
                    self.waiting.push(Waiting::Operation(node, operator, precedence));
                    node = self.operand()?;
                }
                Kind::Close if self.depth > 0 => {
                    node = self.complete(Precedence::Sum, node);
                    self.waiting.pop();
                    self.depth -= 1;
                }
                _ if self.depth > 0 => return Err(expected("an operator or `)`", token)),
                Kind::End => return Ok(self.complete(Precedence::Sum, node)),
                _ => return Err(expected("an operator", token)),
            }
        }
    }

    /// Reads any signs and opening parentheses, then a number.
    fn operand(&mut self) -> Result<NodeKey, ParseError> {
        loop {
            let token = self.tokens.next();
            match token.kind {
                Kind::Digits => return Ok(self.add_number(literal(1, token)?)),
                Kind::Operator(Operator::Subtract) => {
                    // The sign is part of a number, unless `**` binds tighter: `-2**2` is `0 - 2**2`.
                    let mut ahead = self.tokens;
                    let next = ahead.next();
                    if next.kind == Kind::Digits && ahead.peek() != Kind::Operator(Operator::Raise)
                    {
                        self.tokens = ahead;
                        return Ok(self.add_number(literal(-1, next)?));
                    }
                    let zero = self.add_number(Number::Integer(0));
                    self.waiting.push(Waiting::Operation(
                        zero,
                        Operator::Subtract,
                        Precedence::Sign,
                    ));
                }
                Kind::Open if self.depth == MAX_NESTING => {
                    let message = format!("parentheses nest more than {MAX_NESTING} deep");
                    return Err(ParseError::new(message).at(token.bytes));
                }
                Kind::Open => {
                    self.waiting.push(Waiting::Parenthesis);
                    self.depth += 1;
                }
                _ => return Err(expected("a number, `-` or `(`", token)),
            }
        }
    }

    /// Gives `right` to the waiting operations that bind at least as tightly as `least`, innermost
    /// first, and returns the last result.
    fn complete(&mut self, least: Precedence, mut right: NodeKey) -> NodeKey {
        while let Some(&Waiting::Operation(left, operator, precedence)) = self.waiting.last()
            && precedence >= least
        {
            self.waiting.pop();
            let [left_role, right_role] = self.names.roles[operator as usize];
            let result = self.graph.node(self.names.number, ());
            self.graph.relate(left, left_role, result);
            self.graph.relate(right, right_role, result);
            right = result;
        }
        right
    }

    fn add_number(&mut self, number: Number) -> NodeKey {
        self.graph.node(self.names.number, [(self.names.value, number)])
    }
}

fn literal(sign: i8, Token { text, bytes, .. }: Token<'_>) -> Result<Number, ParseError> {
    let (number, too_large) = if text.contains(['.', 'e', 'E']) {
        let signed = text.parse().map(|decimal: f64| decimal * f64::from(sign));
        (signed.ok().and_then(|it| Number::decimal(it).ok()), "this decimal is too large")
    } else {
        // The least integer fits only with its sign.
        let signed = text.parse().map(|integer: i128| integer * i128::from(sign));
        let integer = signed.ok().and_then(|it| it.try_into().ok());
        (integer.map(Number::Integer), "this integer does not fit in 64 bits")
    };
    number.ok_or_else(|| ParseError::new(too_large).at(bytes))
}

fn expected(what: &str, found: Token<'_>) -> ParseError {
    let name = match found.kind {
        Kind::End => "the end".into(),
        Kind::Digits => "a number".into(),
        _ => format!("`{}`", found.text.escape_debug()),
    };
    ParseError::new(format!("expected {what}, found {name}")).at(found.bytes)
}
