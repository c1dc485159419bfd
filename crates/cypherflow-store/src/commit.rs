//! One commit, as a transaction of the database or as edits to its tables.

use std::{cell::RefCell, sync::Arc};

use cypherflow_graph::{Changes, Graph};
use redb::WriteTransaction;

use crate::{
    Extent, Membership, Recency, Results, SubmissionRecord,
    batches::{Batches, End},
    edits::Edits,
    error::Fault,
    facts,
    tables::{COUNTERS, FACTS, HISTORY, Log, RECENCY, RESULTS, write_history},
};

/// The log of facts is rewritten when it is twice as long as after its last rewrite, plus this.
const FACTS_SLACK: u64 = 4 << 20;
/// A small commit has no more results and changes of facts than this.
const SMALL_ITEMS: usize = 4096;
/// Nor do they take more bytes than this, or its submissions.
const SMALL_BYTES: usize = 256 << 10;

/// How far the logs on disk go.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Saved {
    pub extent: Extent,
    pub results: End,
    pub facts: End,
    /// The size of the log of facts after its last rewrite.
    pub facts_base: u64,
    pub is_member: bool,
}

/// What to write in one step: after a crash, all of it is there or none.
#[derive(Clone, Copy, Debug)]
pub struct Commit<'a> {
    /// All results. The store writes those that it does not have yet.
    pub results: &'a Results,
    /// When they were last used, if that is to be saved this time.
    pub recency: Option<&'a Recency>,
    /// All facts.
    pub facts: &'a Graph,
    /// Where they differ from those of the last commit that succeeded.
    pub fact_changes: &'a [Changes],
    /// Whether they may differ anywhere.
    pub replaces_facts: bool,
    /// Submissions to add to the history, or to replace there.
    pub submissions: &'a [Arc<SubmissionRecord>],
    /// The sequence numbers of submissions to drop from the history, once those are added.
    pub expired: &'a [u64],
    /// See [`Contents::next_sequence`].
    pub next_sequence: u64,
    /// See [`Contents::next_task_id`].
    pub next_task_id: u64,
    /// See [`Contents::membership`]. Once a folder has one, a commit without one is refused.
    pub membership: Option<&'a Membership>,
}

impl<'a> Commit<'a> {
    /// A commit of new results and nothing else.
    pub fn new(results: &'a Results, facts: &'a Graph) -> Self {
        let (fact_changes, submissions, expired) = (&[], &[], &[]);
        Self {
            results,
            recency: None,
            facts,
            fact_changes,
            submissions,
            expired,
            replaces_facts: false,
            next_sequence: 1,
            next_task_id: 1,
            membership: None,
        }
    }

    fn rewrites_facts(&self, saved: Saved) -> bool {
        self.replaces_facts || saved.facts.bytes > 2 * saved.facts_base + FACTS_SLACK
    }

    /// Whether it may be worth trying [`to_edits`](Self::to_edits).
    pub(crate) fn seems_small(&self, saved: Saved) -> bool {
        let (now, then) = (self.results.extent(), saved.extent);
        let results =
            now.nodes.abs_diff(then.nodes) as usize + now.derivations.abs_diff(then.derivations);
        results + self.fact_changes.iter().map(Changes::count).sum::<usize>() <= SMALL_ITEMS
            && self.submissions.iter().map(|record| record.size()).sum::<usize>() <= SMALL_BYTES
            && self.recency.is_none()
            && !self.rewrites_facts(saved)
    }

    /// What it changes in logs that go as far as `saved`, and how far they then go, unless it is large.
    pub(crate) fn to_edits(self, saved: Saved) -> Option<(Edits, Saved)> {
        let filling = RefCell::new((Edits::default(), 0));
        let add = &|table, key, batch: &[u8]| {
            let (edits, bytes) = &mut *filling.borrow_mut();
            *bytes += batch.len();
            let added = (*bytes <= SMALL_BYTES).then(|| edits.set(table, key, Some(batch.into())));
            added.ok_or_else(|| Fault::Io("the commit is not small".into()))
        };
        let open = |table, end| Ok(Batches::to(move |key, it| add(table, key, it)).after(end));
        let saved = self.write_logs(saved, open).ok()?;
        let (mut edits, _) = filling.into_inner();
        for record in self.submissions {
            edits.set(HISTORY, record.id.sequence, Some(record.without_sequence()));
        }
        self.expired.iter().for_each(|&sequence| edits.set(HISTORY, sequence, None));
        (edits.counters, edits.membership) = (Some(self.counters(saved)), self.membership.cloned());
        Some((edits, saved))
    }

    /// Commits to a database whose logs go as far as `saved`, and returns how far they then go.
    pub(crate) fn write(
        &self,
        transaction: WriteTransaction,
        saved: Saved,
    ) -> Result<Saved, Fault> {
        let saved =
            self.write_logs(saved, |table, end| Batches::new(transaction.open_table(table)?, end))?;
        self.membership.iter().try_for_each(|membership| membership.write(&transaction))?;
        if let Some(recency) = self.recency {
            let mut table = transaction.open_table(RECENCY)?;
            for (page, bytes) in recency.pages(false) {
                table.insert(page, bytes.as_slice())?;
            }
        }
        write_history(&transaction, self)?;
        transaction.open_table(COUNTERS)?.insert((), self.counters(saved))?;
        transaction.commit()?;
        Ok(saved)
    }

    fn write_logs<'t>(
        &self,
        mut saved: Saved,
        open: impl Fn(Log, End) -> Result<Batches<'t>, Fault>,
    ) -> Result<Saved, Fault> {
        if saved.is_member && self.membership.is_none() {
            return Err(Fault::Member);
        }
        saved.is_member = self.membership.is_some();

        let mut log = open(RESULTS, saved.results)?;
        self.results.write(saved.extent, &mut log)?;
        (saved.extent, saved.results) = (self.results.extent(), log.finish()?);

        if self.rewrites_facts(saved) {
            let mut log = open(FACTS, End::default())?;
            facts::write(self.facts, &facts::everything(self.facts), &mut log)?;
            saved.facts = log.finish()?;
            saved.facts_base = saved.facts.bytes;
        } else if !self.fact_changes.is_empty() {
            let mut log = open(FACTS, saved.facts)?;
            for changes in self.fact_changes {
                facts::write(self.facts, changes, &mut log)?;
            }
            saved.facts = log.finish()?;
        }
        Ok(saved)
    }

    fn counters(&self, saved: Saved) -> (u64, u64, u64) {
        (self.next_sequence, self.next_task_id, saved.facts_base)
    }
}
