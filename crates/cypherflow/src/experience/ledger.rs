//! The cache: every result, found by key or by content.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use cypherflow_graph::Record;
use cypherflow_store::{Derivation, Extent, Indexes, Key, Recency, Results};
use foldhash::HashMap;
use parking_lot::{Mutex, MutexGuard};
use roaring::RoaringBitmap;
use smallvec::SmallVec;

use super::{
    Computation, Lifetimes, Linked, Listed, Recorder, ResultsView, Versions,
    lifetimes::Expiring,
    linked::Standing,
    recorder::{ByContent, Recipes},
    table::Table,
};
use crate::{
    Error,
    engine::Counters,
    lifecycle::Produced,
    task::{CompiledTask, TaskSet},
};

/// How many accesses to the tables are fetched ahead together.
pub(crate) const BATCH: usize = 64;
/// Indexes are never used again. Beyond this one, those that are left are for running submissions.
const LAST_INDEX: usize = 4_000_000_000;

pub(crate) struct Ledger {
    /// Apart, so that a miss does not wait for a batch that is being recorded. Locked before `state`.
    pub(super) by_key: Mutex<Table>,
    pub(super) state: Mutex<State>,
    /// That of the lifetimes, to be read without a lock.
    has_ttl: AtomicBool,
    /// Whether it is a cluster's, whose other engines may have other times to live.
    pub is_shared: AtomicBool,
    pub(super) counters: Arc<Counters>,
    pub(super) is_full: AtomicBool,
}

pub(super) struct State {
    /// Copied on write while a reader holds it, so readers never hold the lock.
    pub data: Arc<Linked>,
    /// Made on first use, so that a store opens quickly.
    pub by_content: Option<ByContent>,
    pub recipes: Recipes,
    /// The derivations that no lookup finds: they have been revoked, or are being collected.
    pub withdrawn: RoaringBitmap,
    /// How many derivations have been collected.
    pub collected: usize,
    pub recency: Recency,
    pub expiring: Expiring,
    /// While a collection is under way, what has been found since it began.
    pub found: Option<Indexes>,
    /// The keys to revoke as they are recorded, each with the number of reasons.
    pub doomed: HashMap<Key, usize>,
}

impl State {
    pub fn revoke(&mut self, derivation: u32) {
        self.withdrawn.insert(derivation);
        Arc::make_mut(&mut self.data).results.revoked.push(derivation);
    }

    /// The result of a derivation, which a collection that is under way then spares.
    #[inline]
    pub fn hand_out(&mut self, derivation: u32) -> Produced {
        if let Some(found) = &mut self.found {
            found.derivations.insert(derivation);
        }
        let results = &self.data.results;
        let result = results.derivations[derivation as usize].output;
        Produced { derivation, result, record: results.node(result).clone() }
    }
}

#[inline]
pub(super) fn key_hash(key: Key) -> u32 {
    u128::from_le_bytes(key.0) as u32
}

/// What the table of keys holds for a derivation.
pub(super) fn key_entry((index, derivation): (u32, &Derivation)) -> (u32, u32) {
    (key_hash(derivation.key), index)
}

pub(super) fn table_of_keys(results: &Results) -> (Table, usize) {
    let count = results.whole(0).count();
    (Table::new(count, results.whole(0).map(key_entry)), results.derivations.len() - count)
}

pub(super) fn is_full(results: &Results) -> bool {
    results.derivations.len().max(results.graph.graph().node_slots() as usize) > LAST_INDEX
}

/// Looks keys up, and locks the results only once a hash matches.
struct Finder<'a> {
    by_key: MutexGuard<'a, Table>,
    ledger: &'a Ledger,
    /// With the stamp for what is found.
    state: Option<(MutexGuard<'a, State>, u64)>,
    /// The time, once a result with a time to live has needed it.
    now: Option<u64>,
}

impl Finder<'_> {
    /// A lookup is by key alone. Matching a task's inputs against results would pair the inputs of
    /// different computations.
    #[inline]
    fn find(&mut self, key: Key) -> Option<Produced> {
        let Self { by_key, ledger, state, now } = self;
        let mut is_usable = |index: u32| {
            let lock = || (ledger.state.lock(), ledger.counters.next_task_id());
            let State { data, withdrawn, .. } = &*state.get_or_insert_with(lock).0;
            let (lifetimes, derivation) =
                (&data.lifetimes, &data.results.derivations[index as usize]);
            let is_ahead = |expiry| expiry > *now.get_or_insert_with(|| lifetimes.clock.now());
            derivation.key == key
                && !withdrawn.contains(index)
                && lifetimes.expiry(&data.results, derivation).is_none_or(is_ahead)
        };
        let mut derivation = by_key.find(key_hash(key), &mut is_usable)?;
        // One that had expired is usable again if its time to live has grown, beside its successor.
        while (ledger.has_ttl.load(Relaxed) || ledger.is_shared.load(Relaxed))
            && let Some(later) = by_key.find(key_hash(key), |it| it > derivation && is_usable(it))
        {
            derivation = later;
        }
        let (state, stamp) = state.as_mut()?;
        state.recency.touch(derivation, *stamp);
        Some(state.hand_out(derivation))
    }
}

impl Ledger {
    pub fn new(
        results: Results,
        recency: Recency,
        lifetimes: Lifetimes,
        counters: Arc<Counters>,
    ) -> Self {
        let recipes = results
            .recipes
            .iter()
            .map(|recipe| (recipe.digest, recipe.parameters, recipe.is_foreign));
        let ((by_key, collected), lifetimes) = (table_of_keys(&results), Arc::new(lifetimes));
        let (is_full, has_ttl) = (is_full(&results).into(), lifetimes.has_ttl.into());
        let state = State {
            recipes: recipes.zip(0..).collect(),
            withdrawn: results.revoked.all(),
            data: Arc::new(Linked::new(results, lifetimes)),
            by_content: None,
            collected,
            recency,
            expiring: Expiring::default(),
            found: None,
            doomed: HashMap::default(),
        };
        let (by_key, state, is_shared) = (by_key.into(), state.into(), false.into());
        Self { by_key, state, has_ttl, is_shared, counters, is_full }
    }

    pub fn lifetimes(&self) -> Arc<Lifetimes> {
        Arc::clone(&self.state.lock().data.lifetimes)
    }

    /// Takes these for the engine's tasks from now on.
    pub fn adopt(&self, tasks: &TaskSet) {
        let State { data, expiring, .. } = &mut *self.state.lock();
        let lifetimes = Arc::new(data.lifetimes.followed_by(tasks));
        self.has_ttl.store(lifetimes.has_ttl, Relaxed);
        if Arc::make_mut(data).adopt(lifetimes) {
            *expiring = Expiring::default();
        }
    }

    #[inline]
    pub fn check_room(&self) -> Result<(), Error> {
        match self.is_full.load(Relaxed) {
            true => Err(Error::Refused(format!(
                "Experience has held {LAST_INDEX} results in its life, the limit; export the facts, \
                 and start a new data folder"
            ))),
            false => Ok(()),
        }
    }

    #[inline]
    fn finder(&self) -> Finder<'_> {
        Finder { by_key: self.by_key.lock(), ledger: self, state: None, now: None }
    }

    #[inline]
    pub fn lookup(&self, key: Key) -> Option<Produced> {
        self.finder().find(key)
    }

    /// Moves the tasks whose keys are known from `tasks` to `found`.
    #[inline]
    pub fn take_known(
        &self,
        tasks: &mut Vec<(u32, Key)>,
        mut found: impl FnMut(u32, Key, Produced),
    ) {
        let mut kept = 0;
        for start in (0..tasks.len()).step_by(BATCH) {
            let (mut finder, batch) = (self.finder(), start..tasks.len().min(start + BATCH));
            finder.by_key.warm(tasks[batch.clone()].iter().map(|task| key_hash(task.1)));
            for at in batch {
                if let Some(produced) = finder.find(tasks[at].1) {
                    found(tasks[at].0, tasks[at].1, produced);
                } else {
                    tasks[kept] = tasks[at];
                    kept += 1;
                }
            }
        }
        tasks.truncate(kept);
    }

    pub fn find_node(&self, record: &Record) -> Option<u32> {
        let State { data, by_content, found, .. } = &mut *self.state.lock();
        let by_content = by_content.get_or_insert_with(|| ByContent::new(&data.results));
        let index = by_content.find(&data.results, by_content.hash(record), record)?;
        found.iter_mut().for_each(|found| _ = found.nodes.insert(index));
        Some(index)
    }

    pub fn key_of(&self, derivation: u32) -> Key {
        self.state.lock().data.results.derivations[derivation as usize].key
    }

    pub fn derivation_count(&self) -> usize {
        let state = self.state.lock();
        state.data.results.derivations.len() - state.collected
    }

    /// Changes whenever there is something new to save.
    pub fn extent(&self) -> Extent {
        self.state.lock().data.extent()
    }

    /// When each derivation was last used.
    pub fn recency(&self) -> Recency {
        self.state.lock().recency.clone()
    }

    pub fn has_unsaved_recency(&self) -> bool {
        self.state.lock().recency.has_unsaved()
    }

    /// [`recency`](Self::recency), for a commit.
    pub fn take_unsaved_recency(&self) -> Recency {
        self.state.lock().recency.take_unsaved()
    }

    /// Makes the keys of these derivations miss, until they are recorded again, and hides them from
    /// readers. The next commit saves that.
    pub fn revoke(&self, derivations: impl IntoIterator<Item = u32>) {
        let mut state = self.state.lock();
        derivations.into_iter().for_each(|derivation| state.revoke(derivation));
    }

    /// Lets `record` add derivations, and returns the index of the first. No reader sees one half
    /// added.
    pub fn record(&self, record: impl FnOnce(&mut Recorder<'_>)) -> u32 {
        let mut state = self.state.lock();
        let State { data, by_content, recipes, doomed, .. } = &mut *state;
        let results = &mut Arc::make_mut(data).results;
        let by_content = by_content.get_or_insert_with(|| ByContent::new(results));
        let first = results.derivations.len();
        record(&mut Recorder::new(results, by_content, recipes));
        let added = (first..results.derivations.len())
            .map(|index| key_hash(results.derivations[index].key));
        let (hashes, expected) =
            (SmallVec::<[_; 8]>::from_iter(added), by_content.table.expected / 2);
        if is_full(results) {
            self.is_full.store(true, Relaxed);
        }
        if !doomed.is_empty() {
            let stale = results.whole(first).filter(|(_, it)| doomed.contains_key(&it.key));
            Vec::from_iter(stale.map(|it| it.0)).into_iter().for_each(|it| state.revoke(it));
        }
        drop(state);

        for (batch, start) in hashes.chunks(BATCH).zip((first as u32..).step_by(BATCH)) {
            let mut by_key = self.by_key.lock();
            by_key.expected = expected;
            by_key.insert_all(batch.iter().copied().zip(start..));
        }
        first as u32
    }

    /// Adds a derivation that reads nothing, and whose output is the expansion that a task returned.
    pub fn record_expansion(
        &self,
        of: &Computation,
        task: &CompiledTask,
        record: Record,
    ) -> Produced {
        let mut result = 0;
        let derivation = self.record(|recorder| {
            let node = Listed { number: 0, is_given: false, record: record.clone() };
            recorder.add_nodes(vec![node], |_, index| result = index);
            recorder.add_derivation(of, task, result);
        });
        Produced { derivation, result, record }
    }

    /// A snapshot whose elements can be read by index, but not searched.
    pub fn snapshot(&self) -> Arc<Linked> {
        Arc::clone(&self.state.lock().data)
    }

    /// A snapshot for Cypher.
    pub fn view(&self, versions: Versions) -> ResultsView {
        let mut state = self.state.lock();
        if !state.data.is_linked() {
            Arc::make_mut(&mut state.data).link();
        }
        let State { data, expiring, .. } = &mut *state;
        if versions == Versions::Current && data.lifetimes.has_ttl {
            for derivation in expiring.take_due(&data.results, &data.lifetimes) {
                Arc::make_mut(data).demote(derivation, Standing::Outdated);
            }
        }
        ResultsView::new(Arc::clone(data), versions)
    }

    /// A [`view`](Self::view) of all versions, unless that would take more than a moment.
    pub fn quick_view(&self) -> Option<ResultsView> {
        let mut state = self.state.try_lock_for(Duration::from_micros(50))?;
        if !state.data.is_linked() {
            Arc::get_mut(&mut state.data).filter(|data| data.backlog() <= 256)?.link();
        }
        Some(ResultsView::new(Arc::clone(&state.data), Versions::All))
    }
}
