//! What is asked, and what the right answer is, whatever the protocol.

use anyhow::{Result, ensure};
use serde::Deserialize;

const SUM: &str = "MATCH (:Number {value: $a})-[:AUGEND]->(s:Number)\
                   <-[:ADDEND]-(:Number {value: $b}) RETURN s.value";
const LOOK_UP: &str = "MATCH (n:Number {value: $a}) RETURN n.value + $b";

/// One for each operand, and one for the sum.
const TASKS: u64 = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// A submission that the server has never seen.
    Cold,
    /// A submission that it has.
    Cached,
    /// A query for one of the numbers that it holds.
    Point,
}

/// A statement with the parameters `a` and `b`, whose answer is their sum.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub kind: Kind,
    pub a: i64,
    pub b: i64,
}

#[derive(Debug, PartialEq, Deserialize)]
pub struct Answer {
    pub rows: [[i64; 1]; 1],
    /// A query has none.
    pub counts: Option<Counts>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Counts {
    pub computed: u64,
    pub cached: u64,
}

impl Kind {
    /// Requests of different numbers share no operand.
    pub fn request(self, number: usize) -> Request {
        let a = 2 * number as i64;
        Request { kind: self, a, b: a + 1 }
    }
}

impl Request {
    /// It has no character that JSON would escape.
    pub fn cypher(self) -> &'static str {
        if self.kind == Kind::Point { LOOK_UP } else { SUM }
    }

    pub fn check(self, answer: &Answer) -> Result<()> {
        let counts = match self.kind {
            Kind::Cold => Some(Counts { computed: TASKS, cached: 0 }),
            Kind::Cached => Some(Counts { computed: 0, cached: TASKS }),
            Kind::Point => None,
        };
        let expected = Answer { rows: [[self.a + self.b]], counts };
        ensure!(*answer == expected, "expected {expected:?}, found {answer:?}");
        Ok(())
    }
}
