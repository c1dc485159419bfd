//! Looking at text without building anything or noting what was expected.

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{is_not, tag, take_till, take_until};
use nom::character::complete::{anychar, char, satisfy};
use nom::combinator::{opt, recognize};
use nom::multi::{many0_count, many1_count};
use nom::sequence::{delimited, preceded};

use super::error::Parsed;

/// The text after any whitespace and comments. A comment that is never closed stays.
#[inline]
pub fn skip_blank(i: &str) -> &str {
    let starts_token = |byte: &u8| byte.is_ascii_graphic() && *byte != b'/';
    match i.as_bytes() {
        [first, ..] if starts_token(first) => i,
        [b' ', second, ..] if starts_token(second) => &i[1..],
        _ => skip_long_blank(i),
    }
}

fn skip_long_blank(mut i: &str) -> &str {
    loop {
        i = i.trim_start_matches(is_space);
        match comment(i) {
            Ok((rest, _)) => i = rest,
            Err(_) => return i,
        }
    }
}

fn is_space(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{1c}'..='\u{1f}' | '\u{180e}' | '\u{feff}')
}

fn comment(i: &str) -> Parsed<'_, &str> {
    alt((
        preceded(tag("//"), take_till(|c| c == '\n' || c == '\r')),
        delimited(tag("/*"), take_until("*/"), tag("*/")),
    ))
    .parse_complete(i)
}

pub fn is_word_start(c: char) -> bool {
    c == '_' || unicode_ident::is_xid_start(c)
}

pub fn is_word_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || (!c.is_ascii() && unicode_ident::is_xid_continue(c))
}

pub fn is_dash(c: char) -> bool {
    matches!(
        c,
        '-' | '\u{ad}' | '\u{2010}'
            ..='\u{2015}' | '\u{2212}' | '\u{fe58}' | '\u{fe63}' | '\u{ff0d}'
    )
}

pub fn is_left_head(c: char) -> bool {
    matches!(c, '<' | '\u{27e8}' | '\u{3008}' | '\u{fe64}' | '\u{ff1c}')
}

pub fn is_right_head(c: char) -> bool {
    matches!(c, '>' | '\u{27e9}' | '\u{3009}' | '\u{fe65}' | '\u{ff1e}')
}

/// Splits after the letters, digits and underscores that `i` starts with.
pub fn split_word_parts(i: &str) -> (&str, &str) {
    i.split_at(i.find(|c| !is_word_part(c)).unwrap_or(i.len()))
}

/// The next word, and the text after it.
pub fn word(i: &str) -> Option<(&str, &str)> {
    let i = skip_blank(i);
    i.starts_with(is_word_start).then(|| split_word_parts(i))
}

/// Whether `word` is one of `keywords`, in any letter case.
pub fn is_among(word: &str, keywords: &[&str]) -> bool {
    keywords.iter().any(|keyword| keyword.eq_ignore_ascii_case(word))
}

/// The text after `keyword`, if that comes next.
#[inline]
pub fn keyword<'s>(i: &'s str, keyword: &str) -> Option<&'s str> {
    let (head, rest) = skip_blank(i).split_at_checked(keyword.len())?;
    (head.eq_ignore_ascii_case(keyword) && !rest.starts_with(is_word_part)).then_some(rest)
}

/// The text after the space-separated `keywords`, if they come next.
pub fn phrase<'s>(i: &'s str, keywords: &str) -> Option<&'s str> {
    keywords.split(' ').try_fold(i, keyword)
}

/// The text after `symbol`, if that comes next.
#[inline]
pub fn symbol<'s>(i: &'s str, symbol: &str) -> Option<&'s str> {
    skip_blank(i).strip_prefix(symbol)
}

/// A parser for a character that messages never offer, because it is seldom what was meant.
pub fn mark(mark: char) -> impl Fn(&str) -> Parsed<'_, char> {
    move |i| char(mark)(skip_blank(i))
}

/// The text after the next character, if that passes `test`.
pub fn character(i: &str, test: fn(char) -> bool) -> Option<&str> {
    skip_blank(i).strip_prefix(test)
}

/// The text after a plain or backticked name, if one comes next.
pub fn name(i: &str) -> Option<&str> {
    word(i).map(|(_, rest)| rest).or_else(|| Some(backticked(skip_blank(i)).ok()?.0))
}

/// The text after `a.b.c`, if such a name comes next.
pub fn dotted_name(i: &str) -> Option<&str> {
    std::iter::successors(name(i), |rest| symbol(rest, ".").and_then(name)).last()
}

/// A name with its backticks; inside it, two stand for one.
pub fn backticked(i: &str) -> Parsed<'_, &str> {
    recognize(many1_count((char('`'), opt(is_not("`")), char('`')))).parse_complete(i)
}

/// A string with its quotes.
pub fn string(i: &str) -> Parsed<'_, &str> {
    let (_, quote) = satisfy(|c| c == '\'' || c == '"').parse_complete(i)?;
    let plain = is_not(if quote == '"' { "\"\\" } else { "'\\" });
    let body = many0_count(alt((plain, recognize((char('\\'), anychar)))));
    recognize((char(quote), body, char(quote))).parse_complete(i)
}

/// The word, number, string or lone character that `i` starts with.
pub fn token(i: &str) -> &str {
    match split_word_parts(i) {
        ("", _) => {
            alt((string, backticked, recognize(anychar))).parse(i).map_or("", |found| found.1)
        }
        (word, _) => word,
    }
}

/// Each bracket, `|`, `,` and `;` outside strings, backticks and comments, with the text after it. It
/// ends early at one of those that is never closed.
pub fn punctuation(mut i: &str) -> impl Iterator<Item = (u8, &str)> {
    std::iter::from_fn(move || {
        loop {
            i = &i[i.bytes().position(|byte| b"()[]{}|,;'\"`/".contains(&byte))?..];
            i = match i.as_bytes() {
                [b'\'' | b'"', ..] => string(i).ok()?.0,
                [b'`', ..] => backticked(i).ok()?.0,
                [b'/', b'/' | b'*', ..] => comment(i).ok()?.0,
                [b'/', ..] => &i[1..],
                bytes => {
                    i = &i[1..];
                    return Some((bytes[0], i));
                }
            };
        }
    })
}

/// The [`punctuation`] that is not inside brackets opened in `i`.
pub fn outer_punctuation(i: &str) -> impl Iterator<Item = (u8, &str)> {
    let mut depth = 0_usize;
    punctuation(i).filter(move |(mark, _)| {
        match mark {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' if depth > 0 => depth -= 1,
            _ => return depth == 0,
        }
        false
    })
}

/// The text after the bracket that closes one opened just before `i`.
pub fn close(i: &str) -> Option<&str> {
    outer_punctuation(i).find(|(mark, _)| b")]}".contains(mark)).map(|(_, rest)| rest)
}

/// What `table` holds for `word`, in any letter case.
pub fn look_up<T: Clone>(word: &str, table: &[(&str, T)]) -> Option<T> {
    table.iter().find(|(known, _)| known.eq_ignore_ascii_case(word)).map(|(_, value)| value.clone())
}
