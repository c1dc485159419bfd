//! What a transaction has read before its first write, and whether that still holds.

use std::sync::Arc;

use cypherflow_graph::Graph;

use super::{Query, execute::Statement, stream::weight};
use crate::{Error, experience::Turn};

/// About how many bytes of statements and parameters are remembered.
const MAX_BYTES: usize = 1 << 20;

pub(super) struct Premises {
    /// What all the reads saw.
    facts: Arc<Graph>,
    reads: Vec<Statement>,
    /// Past [`MAX_BYTES`] the reads are forgotten, and any change to the facts counts.
    bytes: usize,
}

impl Premises {
    pub fn new(facts: Arc<Graph>) -> Self {
        Self { facts, reads: Vec::new(), bytes: 0 }
    }

    /// About how much memory it takes to remember `query`.
    pub fn cost(query: &Query<'_>) -> usize {
        let params = query.params.iter().map(|(name, value)| name.len() + weight(value));
        size_of::<Statement>() + query.text.len() + params.sum::<usize>()
    }

    /// Has `read` see the same facts as the earlier ones, less what has expired since, and remembers it.
    pub fn add(&mut self, read: &mut Statement, cost: usize) {
        if let Some(aged) = read.shared.facts.aged(&self.facts) {
            self.facts = aged;
        }
        read.facts = Some(Arc::clone(&self.facts));
        self.bytes = self.bytes.saturating_add(cost);
        match self.bytes {
            ..=MAX_BYTES => self.reads.push(read.clone()),
            _ => self.reads = Vec::new(),
        }
    }

    /// Fails unless each read gives the same rows on the facts that `write` is about to change.
    pub fn check(&self, turn: &Turn, write: &Statement) -> Result<(), Error> {
        let is_same = |read: &Statement| {
            let rows = |facts| read.again(facts, write).map(|it| it.rows);
            // One that fails may have been stopped by a limit, which proves nothing.
            rows(read.facts.clone())
                .is_ok_and(|then| rows(turn.snapshot()).is_ok_and(|now| then == now))
        };
        if turn.follows(&self.facts) || (self.bytes <= MAX_BYTES && self.reads.iter().all(is_same))
        {
            return Ok(());
        }
        Err(Error::Contended(
            "the transaction was rolled back, because another writer changed facts that it may have \
             read; try it again"
                .into(),
        ))
    }
}
