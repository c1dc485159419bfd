//! Freeing the memory and the disk space of results, history and files.
//!
//! Nothing is locked while a collection chooses and copies what stays. The ledger
//! watches what submissions find meanwhile, and that stays too.

use std::collections::BTreeMap;

use cypherflow_store::Results;
use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::{
    io_error,
    plan::{Holdings, Plan},
    tally::{Named, Tally, record_bytes},
};
use crate::{
    Engine, Error, File,
    engine::{Shared, off_thread},
};

/// What to [collect](Engine::collect) beyond revoked, expired and outdated results, and files that
/// nothing names.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Collection {
    pub(super) budget: Option<u64>,
    pub(super) history: Option<usize>,
    pub(super) is_preview: bool,
    /// Whether nobody asked for it, so that the data folder is left alone if nothing goes.
    pub(super) is_routine: bool,
}

impl Collection {
    /// Nothing beyond that.
    pub fn new() -> Self {
        Self::default()
    }

    /// Also the least recently used results and the oldest history, until they and the stored files
    /// take no more than this many bytes on disk.
    pub fn budget(self, bytes: impl Into<Option<u64>>) -> Self {
        Self { budget: bytes.into(), ..self }
    }

    /// Also all but this many of the latest submissions, and with them what only they mention.
    pub fn keep_history(self, submissions: impl Into<Option<usize>>) -> Self {
        Self { history: submissions.into(), ..self }
    }

    /// If true, only says what would go.
    pub fn preview(self, is_preview: bool) -> Self {
        Self { is_preview, ..self }
    }

    /// A tenth of a budget, or up to a quarter of a small one, is left for the database's own pages.
    pub(super) fn target(&self) -> u64 {
        self.budget.map_or(u64::MAX, |budget| budget - (budget / 10).max((budget / 4).min(2 << 20)))
    }
}

/// How much there is of what a budget covers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Amounts {
    /// Derivations.
    pub derivations: u64,
    /// Submissions in the history.
    pub submissions: u64,
    /// Stored files.
    pub files: u64,
    /// About what they all take on disk, or would.
    pub bytes: u64,
}

/// What [`Engine::collect`] removed, or would have. It does not count what came while it ran.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Collected {
    /// What there was.
    pub before: Amounts,
    /// What is left of that.
    pub after: Amounts,
    /// The derivations that went because they had been revoked.
    pub revoked: u64,
    /// Those of other versions of the engine's tasks.
    pub outdated: u64,
    /// Those past their time to live.
    pub expired: u64,
    /// The least recently used, for which the budget had no room.
    pub unused: u64,
    /// The bytes of the nodes and derivations that are left only because the history mentions them.
    pub bytes_for_history: u64,
    /// How many derivations are left of each task that the engine does not have.
    pub unknown_tasks: BTreeMap<String, u64>,
}

impl Engine {
    /// Frees the memory and the disk space of what is no longer needed. Submissions go on meanwhile,
    /// and all that they use stays. It is on disk when this returns.
    ///
    /// ```
    /// # use cypherflow::{Collection, Engine};
    /// # #[tokio::main] async fn main() -> Result<(), cypherflow::Error> {
    /// # let engine = Engine::builder().build()?;
    /// let collected = engine.collect(Collection::new().budget(10_000_000)).await?;
    /// assert!(collected.after.bytes <= 10_000_000);
    /// # Ok(()) }
    /// ```
    pub async fn collect(&self, collection: Collection) -> Result<Collected, Error> {
        let engine = self.clone();
        off_thread(move || collect(engine.shared(), &collection)).await
    }
}

pub(super) fn collect(shared: &Shared, options: &Collection) -> Result<Collected, Error> {
    let _turn = shared.upkeep.turn()?;
    shared.await_results()?;
    let report = collect_in_turn(shared, options)?;
    if !options.is_preview {
        super::depot::collect(shared)?;
    }
    if !options.is_preview && report.after != report.before {
        release_memory();
    }
    Ok(report)
}

/// Has the allocator give freed pages back to the system. glibc's keeps much unless it is asked:
/// the benchmark's `gc` workload ends with less than half the resident memory that it otherwise would.
fn release_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        // SAFETY: this is the signature in glibc's <malloc.h>. The function is thread-safe, takes no
        // pointer, and touches only memory that is free.
        #[allow(unsafe_code)]
        unsafe extern "C" {
            safe fn malloc_trim(pad: usize) -> std::ffi::c_int;
        }
        malloc_trim(0);
    }
}

fn collect_in_turn(shared: &Shared, options: &Collection) -> Result<Collected, Error> {
    let _span = tracing::info_span!("collect").entered();
    // In this order, whatever moves from one to the next meanwhile is seen at least once.
    let (files, watch) = (shared.sweep_files(), shared.ledger.watch());
    let blobs = shared.files.blobs().list().map_err(io_error)?;
    let mut of_facts = Named::default();
    of_facts.facts(shared);
    let holdings = Holdings::gather(shared);
    let history = shared.history.records();
    let (snapshot, recency) = (shared.ledger.snapshot(), shared.ledger.recency());
    let (results, sizes) =
        (&snapshot.results, HashMap::from_iter(blobs.iter().map(|it| (it.digest, it.size))));

    let mut tally = Tally::new(results, &sizes);
    tally.files.extend(of_facts.blobs().map(|blob| blob.digest));
    tally.files.extend(shared.files.kept(shared.clock.now()));
    holdings.keep(results, watch.first_new, &mut tally);
    let records = Vec::from_iter(history.iter().map(|it| (it.id.sequence, record_bytes(it))));
    let mut plan = Plan::make(shared, options, (results, &recency), history, &mut tally);
    drop(recency);

    if !options.is_preview {
        if shared.replica.is_some() {
            // Every engine must agree on which keys are known.
            shared.revoke(plan.derivations() - &plan.revoked);
            shared.await_results()?;
        }
        for spared in watch.condemn(&plan.derivations()) {
            tally.keep_derivation(spared, u64::MAX);
        }
        shared
            .history
            .remove(|sequence| plan.submissions.contains(&sequence), shared.writer.is_some());
    }
    // An outcome that someone still holds must stay readable.
    shared.history.lent().iter().for_each(|record| _ = tally.keep_record(record, u64::MAX));
    for gone in [&mut plan.revoked, &mut plan.outdated, &mut plan.expired, &mut plan.unused] {
        *gone -= &tally.whole.derivations;
    }

    let mut report = report_on_results(shared, results, &plan, &tally);
    let changes_results = report.after != report.before;
    for (sequence, bytes) in records {
        report.count(|it| &mut it.submissions, bytes, !plan.submissions.contains(&sequence));
    }
    let Tally { whole, mentioned, files: mut named, .. } = tally;
    if !options.is_preview {
        if changes_results {
            watch.sweep(snapshot, &whole, &mentioned);
        }
        let is_due = !options.is_routine || report.after != report.before;
        if let Some(writer) = shared.writer.as_ref().filter(|_| is_due) {
            writer.rewrite(&shared.ledger)?;
        }
        if blobs.iter().any(|blob| !named.contains(&blob.digest)) {
            name_again(shared, &mut named);
        }
    }
    // Last, so that after a crash no result names a file that has gone.
    for file in blobs.into_iter().map(File::unnamed) {
        let stays = named.contains(&file.blob.digest)
            || match options.is_preview {
                true => files.is_in_use(&file),
                false => !files.remove(&file).map_err(|it| io_error(std::io::Error::other(it)))?,
            };
        report.count(|it| &mut it.files, file.size(), stays);
    }
    tracing::info!(before = ?report.before, after = ?report.after, options.is_preview, "collected");
    Ok(report)
}

/// A statement or a submission may have copied a file's value meanwhile, without using the file.
fn name_again(shared: &Shared, files: &mut HashSet<blake3::Hash>) {
    let mut named = Named::default();
    named.graph(&shared.facts.snapshot());
    named.results(&shared.ledger.snapshot().results);
    files.extend(named.blobs().map(|blob| blob.digest));
    files.extend(shared.files.kept(shared.clock.now()));
}

impl Collected {
    fn count(&mut self, kind: impl Fn(&mut Amounts) -> &mut u64, bytes: u64, stays: bool) {
        for amounts in [&mut self.before].into_iter().chain(stays.then_some(&mut self.after)) {
            *kind(amounts) += 1;
            amounts.bytes += bytes;
        }
    }
}

fn report_on_results(
    shared: &Shared,
    results: &Results,
    plan: &Plan,
    tally: &Tally<'_>,
) -> Collected {
    let (Tally { whole, mentioned, .. }, buffer) = (tally, &mut Vec::new());
    let (mut freed, mut for_history, mut kept) = (0, 0, 0);
    whole.nodes.iter().for_each(|node| kept += results.node_bytes(node, buffer));
    whole.derivations.iter().for_each(|it| kept += results.derivation_bytes(it, true, buffer));
    for (node, _) in results.stored_nodes(0).filter(|it| !whole.nodes.contains(it.0)) {
        let total = if mentioned.nodes.contains(node) { &mut for_history } else { &mut freed };
        *total += results.node_bytes(node, buffer);
    }
    for (index, _) in results.stored(0).filter(|it| !whole.derivations.contains(it.0)) {
        let is_mentioned = mentioned.derivations.contains(index);
        let left = if is_mentioned { results.derivation_bytes(index, false, buffer) } else { 0 };
        freed += results.derivation_bytes(index, true, buffer) - left;
        for_history += left;
    }

    let mut by_recipe = vec![0; results.recipes.len()];
    whole
        .derivations
        .iter()
        .for_each(|it| by_recipe[results.derivations[it as usize].recipe as usize] += 1);
    let mut unknown_tasks = BTreeMap::new();
    for (recipe, count) in results.recipes.iter().zip(by_recipe) {
        if count > 0 && shared.tasks.current().named(&recipe.task).is_none() {
            *unknown_tasks.entry(recipe.task.to_string()).or_default() += count;
        }
    }
    let (derivations, bytes) = (results.whole(0).count() as u64, kept + for_history + freed);
    Collected {
        before: Amounts { derivations, bytes, ..Amounts::default() },
        after: Amounts {
            derivations: whole.derivations.len(),
            bytes: bytes - freed,
            ..Amounts::default()
        },
        revoked: plan.revoked.len(),
        outdated: plan.outdated.len(),
        expired: plan.expired.len(),
        unused: plan.unused.len(),
        bytes_for_history: for_history,
        unknown_tasks,
    }
}
