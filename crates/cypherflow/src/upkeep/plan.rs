//! Choosing what a collection keeps.
//!
//! In order: what running submissions hold; the latest history, within a share of the budget; the
//! results that can still be hits, most recently used first; and more history, if there is room.

use std::{cmp::Reverse, sync::Arc};

use cypherflow_store::{Indexes, Key, Recency, Results, Status, SubmissionRecord};
use foldhash::HashSet;
use roaring::RoaringBitmap;

use super::{
    Collection,
    tally::{Named, Tally, within},
};
use crate::engine::Shared;

/// The history comes before results until it has this fraction of the budget.
const HISTORY_SHARE: u64 = 4;
/// For how many milliseconds an accepted submission stays in any case, for its client to come back.
const GRACE: u64 = 10 * 60 * 1000;

/// What running submissions hold.
#[derive(Default)]
pub(super) struct Holdings {
    held: Indexes,
    awaited: HashSet<Key>,
    named: Named,
}

impl Holdings {
    /// What a submission gets hold of after this call, the ledger's watch has to catch.
    pub fn gather(shared: &Shared) -> Self {
        let mut all = Self::default();
        for run in shared.runs() {
            run.add_holdings(&mut all.held, &mut all.awaited);
            let mentioned = all.named.record(&run.snapshot());
            all.held.nodes |= mentioned.nodes;
            all.held.derivations |= mentioned.derivations;
        }
        all
    }

    /// Keeps them, and every derivation from `first_new` on.
    pub fn keep(mut self, results: &Results, first_new: u32, tally: &mut Tally<'_>) {
        within(&mut self.held, results);
        tally.keep_nodes(&self.held.nodes, self.named);
        for (index, derivation) in results.whole(0) {
            if index >= first_new
                || self.held.derivations.contains(index)
                || self.awaited.contains(&derivation.key)
            {
                tally.keep_derivation(index, u64::MAX);
            }
        }
    }
}

/// What goes, and why.
#[derive(Default)]
pub(super) struct Plan {
    pub revoked: RoaringBitmap,
    pub outdated: RoaringBitmap,
    pub expired: RoaringBitmap,
    pub unused: RoaringBitmap,
    /// The sequence numbers of submissions.
    pub submissions: HashSet<u64>,
}

impl Plan {
    pub fn derivations(&self) -> RoaringBitmap {
        &self.revoked | &self.outdated | &self.expired | &self.unused
    }

    /// Adds to the `tally` all that `options` leave room for.
    pub fn make(
        shared: &Shared,
        options: &Collection,
        (results, recency): (&Results, &Recency),
        mut history: Vec<Arc<SubmissionRecord>>,
        tally: &mut Tally<'_>,
    ) -> Self {
        let (mut plan, now) = (Self::default(), shared.clock.now());
        let limit = options.target();

        history.sort_by_key(|record| Reverse(record.id.sequence));
        let is_awaited =
            |it: &SubmissionRecord| it.is_accepted && now < it.finished_at.saturating_add(GRACE);
        let mut place = 0;
        history.retain(|record| {
            place += 1;
            if record.status != Status::Running && options.history.is_some_and(|most| place > most)
            {
                return !plan.submissions.insert(record.id.sequence);
            }
            !((record.status == Status::Running || is_awaited(record))
                && tally.keep_record(record, u64::MAX))
        });
        let share = limit.min(tally.bytes.saturating_add(limit / HISTORY_SHARE));
        history.retain(|record| !tally.keep_record(record, share));

        for index in plan.by_recency(shared, results, recency, now, &tally.whole.derivations) {
            if !tally.keep_derivation(index, limit) {
                plan.unused.insert(index);
            }
        }
        history.retain(|record| !tally.keep_record(record, limit));
        plan.submissions.extend(history.iter().map(|record| record.id.sequence));
        plan
    }

    /// Notes the derivations that can be hits no more, and returns the others, last used first.
    fn by_recency(
        &mut self,
        shared: &Shared,
        results: &Results,
        recency: &Recency,
        now: u64,
        held: &RoaringBitmap,
    ) -> Vec<u32> {
        let lifetimes = shared.ledger.lifetimes();
        // Only a program that has a task can tell which of its versions are old.
        let tasks = shared.tasks.current();
        let is_outdated = results
            .recipes
            .iter()
            .map(|it| tasks.named(&it.task).is_some_and(|task| task.digest != it.digest));
        let (is_outdated, revoked) = (Vec::from_iter(is_outdated), results.revoked.all());
        let mut usable = Vec::new();
        for (index, derivation) in results.whole(0).filter(|it| !held.contains(it.0)) {
            let reason = if revoked.contains(index) {
                &mut self.revoked
            } else if is_outdated[derivation.recipe as usize] {
                &mut self.outdated
            } else if lifetimes.expiry(results, derivation).is_some_and(|expiry| expiry <= now) {
                &mut self.expired
            } else {
                // A stamp is the id of the next task, which comes after the use.
                usable.push((recency.stamp(index).max(derivation.task_id + 1), index));
                continue;
            };
            reason.insert(index);
        }
        usable.sort_unstable_by_key(|&entry| Reverse(entry));
        usable.into_iter().map(|entry| entry.1).collect()
    }
}
