//! Splitting an expression into numbers, operators and parentheses.

use std::ops::Range;

use nom::{
    IResult, Parser,
    branch::alt,
    bytes::complete::tag,
    character::complete::{anychar, char, digit0, digit1, one_of},
    combinator::{opt, recognize, value},
};

use crate::operator::Operator;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A number without its sign.
    Digits,
    Operator(Operator),
    Open,
    Close,
    /// A character that means nothing here.
    Unknown,
    End,
}

#[derive(Clone, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    /// Where it is in the expression.
    pub bytes: Range<usize>,
}

/// What is left of an expression. To look ahead, read from a copy.
#[derive(Clone, Copy)]
pub struct Tokens<'a> {
    rest: &'a str,
    offset: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(expression: &'a str) -> Self {
        // Without the final newline, the end is on the line where the user expects it.
        Self { rest: expression.trim_end(), offset: 0 }
    }

    /// The next token, or [`Kind::End`] for ever.
    pub fn next(&mut self) -> Token<'a> {
        let input = self.rest.trim_start();
        let (rest, kind) = kind(input).unwrap_or((input, Kind::End));
        let text = &input[..input.len() - rest.len()];
        let start = self.offset + self.rest.len() - input.len();
        *self = Self { rest, offset: start + text.len() };
        Token { kind, text, bytes: start..self.offset }
    }

    pub fn peek(mut self) -> Kind {
        self.next().kind
    }
}

fn kind(input: &str) -> IResult<&str, Kind> {
    alt((
        value(Kind::Digits, digits),
        value(Kind::Operator(Operator::Add), char('+')),
        value(Kind::Operator(Operator::Subtract), char('-')),
        value(Kind::Operator(Operator::Raise), tag("**")),
        value(Kind::Operator(Operator::Multiply), char('*')),
        value(Kind::Operator(Operator::Divide), char('/')),
        value(Kind::Open, char('(')),
        value(Kind::Close, char(')')),
        value(Kind::Unknown, anychar),
    ))
    .parse(input)
}

/// `12`, `1.5`, `1.`, `.5` or `1.5e-3`.
fn digits(input: &str) -> IResult<&str, &str> {
    let mantissa =
        alt((recognize((digit1, opt((char('.'), digit0)))), recognize((char('.'), digit1))));
    let exponent = (one_of("eE"), opt(one_of("+-")), digit1);
    recognize((mantissa, opt(exponent))).parse(input)
}
