//! What commits change in the tables of the database, before it has been told.

use std::collections::BTreeMap;

use cypherflow_graph::encoding::{Decoder, Encoder, Malformed};
use redb::{TableHandle, WriteTransaction};

use crate::{
    Membership,
    error::Fault,
    tables::{COUNTERS, FACTS, HISTORY, Log, RESULTS},
};

/// Their order is part of the format.
const TABLES: [Log; 3] = [RESULTS, FACTS, HISTORY];

/// For each key that has changed, its value or that it has been removed.
type Rows = BTreeMap<u64, Option<Vec<u8>>>;

#[derive(Debug, Default)]
pub(crate) struct Edits {
    tables: [Rows; TABLES.len()],
    /// `None` until there has been a commit.
    pub counters: Option<(u64, u64, u64)>,
    pub membership: Option<Membership>,
}

fn place(table: Log) -> Option<usize> {
    TABLES.iter().position(|known| known.name() == table.name())
}

impl Edits {
    pub fn set(&mut self, table: Log, key: u64, value: Option<Vec<u8>>) {
        self.tables[place(table).expect("a table that small commits write")].insert(key, value);
    }

    pub fn rows(&self, table: Log) -> &Rows {
        static NONE: Rows = Rows::new();
        place(table).map_or(&NONE, |place| &self.tables[place])
    }

    pub fn append(&mut self, later: Self) {
        self.tables.iter_mut().zip(later.tables).for_each(|(own, later)| own.extend(later));
        (self.counters, self.membership) = (later.counters, later.membership);
    }

    /// Doing so twice is harmless.
    pub fn apply(&self, transaction: &WriteTransaction) -> Result<(), Fault> {
        let Some(counters) = self.counters else { return Ok(()) };
        for (table, rows) in TABLES.into_iter().zip(&self.tables) {
            let mut table = transaction.open_table(table)?;
            for (key, value) in rows {
                match value {
                    Some(value) => table.insert(key, value.as_slice())?,
                    None => table.remove(key)?,
                };
            }
        }
        transaction.open_table(COUNTERS)?.insert((), counters)?;
        self.membership.iter().try_for_each(|membership| membership.write(transaction))
    }

    pub fn encode(&self) -> Vec<u8> {
        let put_bytes = |out: &mut Vec<u8>, bytes: &[u8]| {
            out.put_count(bytes.len() as u64);
            out.extend_from_slice(bytes);
        };
        let mut out = Vec::new();
        let counters = <[u64; 3]>::from(self.counters.unwrap_or_default());
        counters.into_iter().for_each(|count| out.put_count(count));
        for rows in &self.tables {
            out.put_count(rows.len() as u64);
            for (&key, value) in rows {
                out.put_count(key);
                out.push(value.is_some().into());
                value.iter().for_each(|value| put_bytes(&mut out, value));
            }
        }
        if let Some(Membership { cluster, state }) = &self.membership {
            out.put_text(cluster);
            put_bytes(&mut out, state);
        }
        out
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, Malformed> {
        let mut from = Decoder::new(bytes);
        let counters = Some((from.count()?, from.count()?, from.count()?));
        let mut edits = Self { counters, ..Self::default() };
        for rows in &mut edits.tables {
            *rows = from.list(|from| {
                let (key, is_there) = (from.count()?, from.array()? != [0]);
                Ok((key, is_there.then(|| from.bytes().map(Vec::from)).transpose()?))
            })?;
        }
        if !from.is_finished() {
            let (cluster, state) = (from.text()?.into(), from.bytes()?.into());
            edits.membership = Some(Membership { cluster, state });
        }
        Ok(edits)
    }
}
