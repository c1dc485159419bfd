//! Numbers, strings and parameters.

use std::borrow::Cow;

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{tag_no_case, take_while_m_n};
use nom::character::complete::{char, digit1, one_of};
use nom::combinator::{map_opt, opt, recognize};
use nom::multi::many0_count;
use nom::sequence::preceded;

use super::error::{Parsed, refuse};
use super::grammar::{Grammar, Rule};
use super::scan;
use crate::DiagnosticKind;
use crate::ast::Literal;
use crate::diagnostic::quoted;

/// Whether a number without a sign comes next.
pub fn starts_number(i: &str) -> bool {
    matches!(scan::skip_blank(i).as_bytes(), [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..])
}

/// The value of `null`, `true` or `false`.
pub fn word_literal(word: &str) -> Option<Literal> {
    use Literal::{Boolean, Null};
    scan::look_up(word, &[("null", Null), ("true", Boolean(true)), ("false", Boolean(false))])
}

impl<'s> Grammar<'s> {
    /// A number. Its sign is read with it because the least integer has no positive twin.
    pub fn number(&self, start: &'s str) -> Parsed<'s, Literal> {
        let unsigned = scan::symbol(start, "-");
        let i = scan::skip_blank(unsigned.unwrap_or(start));
        let (end, _) = decimal(i)?;
        // Letters that touch a number belong to it: `0xFF` is valid, and `12ab` is one mistake.
        let (_, rest) = scan::split_word_parts(end);
        let text = self.text(i, rest);
        match number_value(text, unsigned.is_some()) {
            Ok(literal) => Ok((rest, literal)),
            Err((kind, problem)) => {
                Err(refuse(kind, format!("{} {problem}", quoted(text)), self.span(start, rest)))
            }
        }
    }

    pub fn string(&self, i: &'s str) -> Parsed<'s, Literal> {
        let (rest, whole) = scan::string(i).map_err(|_| self.never_closed(i, "string"))?;
        let mut text = String::with_capacity(whole.len() - 2);
        let mut i = &i[1..];
        loop {
            let body = &i[..i.len() - rest.len() - 1];
            let Some(backslash) = body.find('\\') else {
                return Ok((rest, Literal::String(text + body)));
            };
            text.push_str(&body[..backslash]);
            let (after, c) = self.escape(&i[backslash..])?;
            text.push(c);
            i = after;
        }
    }

    fn escape(&self, start: &'s str) -> Parsed<'s, char> {
        let i = &start[1..];
        let c = match i.as_bytes().first() {
            Some(&byte @ (b'\\' | b'\'' | b'"' | b'`')) => byte.into(),
            Some(b'b' | b'B') => '\u{8}',
            Some(b'f' | b'F') => '\u{c}',
            Some(b'n' | b'N') => '\n',
            Some(b'r' | b'R') => '\r',
            Some(b't' | b'T') => '\t',
            Some(b'u' | b'U') => {
                return code_point(i).map_err(|_| {
                    let message = "expected a character's code here: four hexadecimal digits \
                                   after `\\u`, or eight after `\\U`";
                    let span = self.span(start, &i[1..]);
                    refuse(DiagnosticKind::InvalidUnicodeLiteral, message, span)
                });
            }
            // Any other backslash stands for itself, which regular expressions rely on.
            _ => return Ok((i, '\\')),
        };
        Ok((&i[1..], c))
    }

    /// `$name` or `$0`
    pub fn parameter(&self, i: &'s str) -> Parsed<'s, String> {
        let name = self.name("a parameter's name").map(|name| name.text);
        preceded(self.symbol("$"), alt((digit1.map(str::to_owned), name))).parse(i)
    }
}

fn digits(i: &str) -> Parsed<'_, usize> {
    preceded(digit1, many0_count((char('_'), digit1))).parse_complete(i)
}

fn decimal(i: &str) -> Parsed<'_, &str> {
    let exponent = (one_of("eE"), opt(one_of("+-")), digits);
    recognize((opt(digits), opt((char('.'), digits)), opt(exponent))).parse_complete(i)
}

fn number_value(text: &str, negative: bool) -> Result<Literal, (DiagnosticKind, &'static str)> {
    const MALFORMED: (DiagnosticKind, &str) =
        (DiagnosticKind::InvalidNumberLiteral, "is not a number");
    let text = if text.contains('_') { Cow::Owned(text.replace('_', "")) } else { text.into() };
    let (digits, radix) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&text[2..], 16),
        [b'0', b'o' | b'O', ..] => (&text[2..], 8),
        bytes if bytes.iter().any(|byte| b".eE".contains(byte)) => {
            let value: f64 = text.parse().map_err(|_| MALFORMED)?;
            if value.is_infinite() {
                return Err((DiagnosticKind::FloatingPointOverflow, "is too large for a float"));
            }
            return Ok(Literal::Float(if negative { -value } else { value }));
        }
        // Older Cypher read these as octal, so either reading would surprise somebody.
        [b'0', b'0'..=b'9', ..] => {
            let problem = "has a leading zero; drop it, or write `0o` for octal";
            return Err((DiagnosticKind::InvalidNumberLiteral, problem));
        }
        _ => (&*text, 10),
    };
    if digits.is_empty() || !digits.chars().all(|c| c.is_digit(radix)) {
        return Err(MALFORMED);
    }
    u64::from_str_radix(digits, radix)
        .ok()
        .and_then(|size| {
            if negative { 0_i64.checked_sub_unsigned(size) } else { i64::try_from(size).ok() }
        })
        .map(Literal::Integer)
        .ok_or((DiagnosticKind::IntegerOverflow, "is too large for a 64-bit integer"))
}

/// `u0041`, `U0001F600` or the surrogate pair `uD83D\uDE00`.
fn code_point(i: &str) -> Parsed<'_, char> {
    let unit = || map_opt(preceded(tag_no_case("u"), hex(4)), |unit| u16::try_from(unit).ok());
    let decode = |units: &[u16]| char::decode_utf16(units.iter().copied()).next()?.ok();
    alt((
        map_opt(preceded(char('U'), hex(8)), char::from_u32),
        map_opt(unit(), |unit| decode(&[unit])),
        map_opt((unit(), char('\\'), unit()), |(high, _, low)| decode(&[high, low])),
    ))
    .parse_complete(i)
}

fn hex<'s>(length: usize) -> impl Rule<'s, u32> {
    let digits = take_while_m_n(length, length, |c: char| c.is_ascii_hexdigit());
    map_opt(digits, |digits| u32::from_str_radix(digits, 16).ok())
}
