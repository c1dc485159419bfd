//! All results and claims at one position of the log, for a checkpoint.

use std::sync::Arc;

use cypherflow_graph::{
    Labels,
    encoding::{Decoder, Encoder, Malformed},
};
use cypherflow_store::{Key, PortableReader, PortableWriter};
use foldhash::{HashMap, HashSet};
use roaring::RoaringBitmap;

use super::{CLAIM, DERIVATION, ROLL_CALL, keep_labels};
use crate::{
    engine::Shared,
    experience::{Import, Linked},
    run::Tidings,
};

/// A piece ends with the first item that makes it this long.
const PIECE_BYTES: usize = 256 << 10;

pub(crate) struct Snapshot {
    data: Arc<Linked>,
    claims: Vec<(Key, u64)>,
}

impl Snapshot {
    /// Takes only a moment. Call it on the thread that applies the log, between messages.
    pub fn take(shared: &Shared) -> Self {
        let claims = shared.replica.iter().flat_map(|it| it.results.state.lock().claims.clone());
        Self { data: shared.ledger.snapshot(), claims: claims.collect() }
    }

    /// Gives `piece` all of it in portable form, a bit at a time, on any thread.
    pub fn write<E>(self, mut piece: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
        let (results, mut writer) = (&self.data.results, PortableWriter::default());
        let (givens, revoked, mut out) = (results.givens(), results.revoked.all(), Vec::new());
        let mut flush = |out: &mut Vec<u8>, at_least: usize| match out.len() >= at_least {
            true => piece(out).map(|()| out.clear()),
            false => Ok(()),
        };
        for (index, derivation) in results.whole(0).filter(|it| !revoked.contains(it.0)) {
            let recipe = &results.recipes[derivation.recipe as usize];
            out.push(DERIVATION);
            writer.write(&mut out, recipe, &results.portable(index, |it| givens.contains(it)));
            flush(&mut out, PIECE_BYTES)?;
        }
        for (key, holder) in self.claims {
            out.push(CLAIM);
            out.extend_from_slice(&key.0);
            out.put_count(holder);
            flush(&mut out, PIECE_BYTES)?;
        }
        flush(&mut out, 1)
    }
}

/// Makes an engine's results equal to a [`Snapshot`]. Use it on the thread that applies the log, or
/// before that starts. After a failure, another may start from the first piece.
pub(crate) struct Restorer<'a> {
    shared: &'a Shared,
    reader: PortableReader,
    labels: HashSet<Labels>,
    kept: RoaringBitmap,
    claims: HashMap<Key, u64>,
}

impl<'a> Restorer<'a> {
    pub fn new(shared: &'a Shared) -> Self {
        let (reader, labels, kept, claims) = Default::default();
        Self { shared, reader, labels, kept, claims }
    }

    /// Takes the next piece, or several that have been joined, and imports what is missing.
    pub fn add(&mut self, piece: &[u8]) -> Result<(), Malformed> {
        let from = &mut Decoder::new(piece);
        while !from.is_finished() {
            match from.array()? {
                [DERIVATION] => {
                    let (recipe, derivation) = self.reader.read(from)?;
                    // Facts that have one of them are about to be replaced.
                    keep_labels(self.shared, &derivation, &mut self.labels).ok();
                    let new = Import { recipe, derivation, is_own: false, is_revoked: false };
                    self.kept.insert(self.shared.ledger.restore(new));
                }
                [CLAIM] => _ = self.claims.insert(Key(from.array()?), from.count()?),
                _ => return Err(Malformed("a checkpoint has a result of an unknown kind")),
            }
        }
        Ok(())
    }

    /// Revokes what no piece had, and sets right the work that waited for the log that is skipped.
    pub fn finish(self) {
        let Self { shared, kept, claims, .. } = self;
        let results = &shared.ledger.snapshot().results;
        let all = RoaringBitmap::from_iter(results.whole(0).map(|it| it.0));
        shared.ledger.revoke(all - kept - results.revoked.all());
        shared.note_forgetting();
        if let Some(replica) = &shared.replica {
            let (tidings, mut state) =
                (Tidings::new(shared, replica), replica.results.state.lock());
            (state.claims, state.stranded) = (claims, tidings.start_over());
            replica.signal(ROLL_CALL);
        }
    }
}
