//! Removing from a cluster's depot the files that nothing names.

use foldhash::{HashMap, HashSet};

use super::{
    plan::Holdings,
    tally::{Named, Tally},
};
use crate::{Error, engine::Shared};

pub(super) fn collect(shared: &Shared) -> Result<(), Error> {
    let (Some(depot), Some(replica)) = (shared.files.depot(), &shared.replica) else {
        return Ok(());
    };
    let unnamed = |mut digests: Vec<String>| {
        if !digests.is_empty() {
            replica.barrier().wait_blocking()?;
            let mut named = Named::default();
            named.graph(&shared.facts.snapshot());
            named.results(&shared.ledger.snapshot().results);
            let named = HashSet::from_iter(named.blobs().map(|blob| blob.digest.to_string()));
            digests.retain(|digest| !named.contains(digest));
        }
        Ok::<_, Error>(digests)
    };
    let idle = depot.idle(unnamed(depot.list()?)?)?;
    // Work that had ended by the time its engine was asked has left its names in the log.
    depot.remove(&unnamed(idle)?)
}

impl Shared {
    /// Those of these files that its running work, its history or an upload needs.
    pub fn needed_files(&self, mut digests: Vec<String>) -> Vec<String> {
        // In this order, whatever moves from one to the next meanwhile is seen at least once.
        let (_sweep, mut of_facts) = (self.sweep_files(), Named::default());
        of_facts.facts(self);
        let holdings = Holdings::gather(self);
        let (history, snapshot) = (self.history.records(), self.ledger.snapshot());
        let sizes = HashMap::default();
        let mut tally = Tally::new(&snapshot.results, &sizes);
        holdings.keep(&snapshot.results, u32::MAX, &mut tally);
        history.iter().for_each(|record| _ = tally.keep_record(record, u64::MAX));
        tally.files.extend(of_facts.blobs().map(|blob| blob.digest));
        tally.files.extend(self.files.kept(self.clock.now()));
        let is_needed = |it| tally.files.contains(&it) || self.files.blobs().is_in_use(it);
        digests.retain(|digest| blake3::Hash::from_hex(digest).is_ok_and(is_needed));
        digests
    }
}
