//! The cache: every result, found by key or by content.

use std::{cell::OnceCell, hash::BuildHasher, sync::Arc, time::Duration};

use cypherflow_graph::{Labels, Properties, Record, Rel, Value};
use cypherflow_store::{Derivation, Key, Recipe, Results};
use foldhash::{HashMap, HashSet, quality::RandomState};
use parking_lot::{Mutex, MutexGuard};
use roaring::RoaringBitmap;
use smallvec::SmallVec;

use super::{Linked, ResultsView, Versions, table::Table};
use crate::{
    lifecycle::Produced,
    names::{self, SNAPSHOT},
    task::CompiledTask,
};

/// How many accesses to the tables are fetched ahead together.
pub(crate) const BATCH: usize = 64;

pub(crate) struct Ledger {
    /// Apart, so that a miss does not wait for a batch that is being recorded. Locked before `state`.
    by_key: Mutex<Table>,
    state: Mutex<State>,
}

struct State {
    /// Copied on write while a reader holds it, so readers never hold the lock.
    data: Arc<Linked>,
    /// Made on first use, so that a store opens quickly.
    by_content: Option<ByContent>,
    recipes: Recipes,
    /// The derivations that no lookup finds.
    withdrawn: RoaringBitmap,
}

type Recipes = HashMap<([u8; 32], Labels), u32>;

struct ByContent {
    table: Table,
    hasher: RandomState,
}

impl ByContent {
    fn new(results: &Results) -> Self {
        let (count, hasher) = (results.graph.graph().node_slots(), RandomState::default());
        let hashes = (0..count).map(|index| hasher.hash_one(results.node(index)) as u32);
        Self { table: Table::new(count as usize, hashes), hasher }
    }

    #[inline]
    fn hash(&self, record: &Record) -> u32 {
        self.hasher.hash_one(record) as u32
    }

    #[inline]
    fn find(&self, results: &Results, hash: u32, record: &Record) -> Option<u32> {
        self.table.find(hash, |index| results.node(index) == record)
    }
}

#[inline]
fn key_hash(key: Key) -> u32 {
    u128::from_le_bytes(key.0) as u32
}

/// Looks keys up, and locks the results only once a hash matches.
struct Finder<'a> {
    by_key: MutexGuard<'a, Table>,
    ledger: &'a Ledger,
    state: OnceCell<MutexGuard<'a, State>>,
}

impl Finder<'_> {
    /// A lookup is by key alone. Matching a task's inputs against results would pair the inputs of
    /// different computations.
    #[inline]
    fn find(&self, key: Key) -> Option<Produced> {
        let state = || self.state.get_or_init(|| self.ledger.state.lock());
        let results = || &state().data.results;
        let is_it = |index: u32| {
            results().derivations[index as usize].key == key && !state().withdrawn.contains(index)
        };
        let derivation = self.by_key.find(key_hash(key), is_it)?;
        let result = results().derivations[derivation as usize].output;
        Some(Produced { derivation, result, record: results().node(result).clone() })
    }
}

impl Ledger {
    /// `current` holds the digests of the engine's tasks.
    pub fn new(results: Results, current: HashSet<[u8; 32]>) -> Self {
        let hashes = results.derivations.iter().map(|derivation| key_hash(derivation.key));
        let recipes = results.recipes.iter().map(|recipe| (recipe.digest, recipe.parameters));
        let (by_key, recipes) =
            (Table::new(results.derivations.len(), hashes), recipes.zip(0..).collect());
        let withdrawn = results.revoked.all();
        let data = Arc::new(Linked::new(results, current));
        Self {
            by_key: by_key.into(),
            state: State { data, by_content: None, recipes, withdrawn }.into(),
        }
    }

    #[inline]
    fn finder(&self) -> Finder<'_> {
        Finder { by_key: self.by_key.lock(), ledger: self, state: OnceCell::new() }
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
            let (finder, batch) = (self.finder(), start..tasks.len().min(start + BATCH));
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
        let State { data, by_content, .. } = &mut *self.state.lock();
        let by_content = by_content.get_or_insert_with(|| ByContent::new(&data.results));
        by_content.find(&data.results, by_content.hash(record), record)
    }

    pub fn key_of(&self, derivation: u32) -> Key {
        self.state.lock().data.results.derivations[derivation as usize].key
    }

    pub fn derivation_count(&self) -> usize {
        self.state.lock().data.results.derivations.len()
    }

    /// Changes whenever there is something new to save.
    pub fn progress(&self) -> (usize, usize) {
        self.state.lock().data.progress()
    }

    /// Makes the keys of these derivations miss, until they are recorded again. The next commit saves
    /// that.
    #[allow(dead_code)]
    pub fn revoke(&self, derivations: impl IntoIterator<Item = u32>) {
        let State { data, withdrawn, .. } = &mut *self.state.lock();
        for derivation in derivations.into_iter().filter(|&it| withdrawn.insert(it)) {
            Arc::make_mut(data).results.revoked.push(derivation);
        }
    }

    /// Lets `record` add derivations, and returns the index of the first. No reader sees one half
    /// added.
    pub fn record(&self, record: impl FnOnce(&mut Recorder<'_>)) -> u32 {
        let mut state = self.state.lock();
        let State { data, by_content, recipes, .. } = &mut *state;
        let results = &mut Arc::make_mut(data).results;
        let by_content = by_content.get_or_insert_with(|| ByContent::new(results));
        let first = results.derivations.len();
        record(&mut Recorder { results, by_content, recipes, last_recipe: None });
        let added = (first..results.derivations.len())
            .map(|index| key_hash(results.derivations[index].key));
        let (hashes, expected) =
            (SmallVec::<[_; 8]>::from_iter(added), by_content.table.expected / 2);
        drop(state);

        for (batch, start) in hashes.chunks(BATCH).zip((first as u32..).step_by(BATCH)) {
            let mut by_key = self.by_key.lock();
            by_key.expected = expected;
            by_key.warm(batch.iter().copied());
            batch.iter().zip(start..).for_each(|(&hash, index)| by_key.insert(hash, index));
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
        ResultsView::new(Arc::clone(&state.data), versions)
    }

    /// [`view`](Self::view), unless that would take more than a moment.
    pub fn quick_view(&self, versions: Versions) -> Option<ResultsView> {
        let mut state = self.state.try_lock_for(Duration::from_micros(50))?;
        if !state.data.is_linked() {
            Arc::get_mut(&mut state.data).filter(|data| data.backlog() <= 256)?.link();
        }
        Some(ResultsView::new(Arc::clone(&state.data), versions))
    }
}

/// Adds derivations: first their nodes, then for each its relationships and itself.
pub(crate) struct Recorder<'a> {
    results: &'a mut Results,
    by_content: &'a mut ByContent,
    recipes: &'a mut Recipes,
    /// The task whose derivation without parameters was added last, and its recipe.
    last_recipe: Option<([u8; 32], u32)>,
}

/// A node of a submission, on its way to the results.
pub(crate) struct Listed {
    pub number: u32,
    /// Whether no task of the submission produced it.
    pub is_given: bool,
    pub record: Record,
}

/// What a derivation records beside its task, nodes and relationships.
pub(crate) struct Computation {
    pub instance: u32,
    pub task_id: u64,
    pub key: Key,
    /// What was written on the output node.
    pub parameters: Properties,
    pub time: u64,
    /// In seconds.
    pub cost: f32,
}

impl Recorder<'_> {
    /// Says how many more tasks may soon be recorded, each with about two new nodes.
    pub fn expect(&mut self, tasks: usize) {
        self.by_content.table.expected = 2 * tasks;
    }

    /// Gives `added` the number of each of `nodes` and its index. Those that are new are added.
    pub fn add_nodes(&mut self, nodes: Vec<Listed>, mut added: impl FnMut(u32, u32)) {
        let (mut nodes, mut hashes) = (nodes.into_iter(), [0; BATCH]);
        while nodes.len() > 0 {
            let hashes = &mut hashes[..nodes.len().min(BATCH)];
            hashes
                .iter_mut()
                .zip(nodes.as_slice())
                .for_each(|(hash, node)| *hash = self.by_content.hash(&node.record));
            self.by_content.table.warm(hashes.iter().copied());
            for (&hash, Listed { number, is_given, record }) in hashes.iter().zip(&mut nodes) {
                let known = self.by_content.find(self.results, hash, &record);
                if let Some(index) = known.filter(|_| is_given) {
                    self.results.given_again.push(index);
                }
                let index = known.unwrap_or_else(|| {
                    let index = self.results.graph.push_node(record);
                    self.by_content.table.insert(hash, index);
                    index
                });
                added(number, index);
            }
        }
    }

    #[inline]
    pub fn add_rel(&mut self, rel: Rel) {
        self.results.graph.push_rel(rel);
    }

    /// Adds a derivation that read the relationships added since the last.
    #[inline]
    pub fn add_derivation(&mut self, of: &Computation, task: &CompiledTask, output: u32) {
        let recipe = match self.last_recipe {
            Some((digest, recipe)) if of.parameters.is_empty() && digest == task.digest => recipe,
            _ => self.recipe(task, &of.parameters),
        };
        let Computation { key, task_id, time, cost, .. } = *of;
        let rels_end = self.results.graph.graph().rel_slots();
        self.results.derivations.push(Derivation {
            key,
            recipe,
            output,
            rels_end,
            cost,
            task_id,
            time,
        });
    }

    fn recipe(&mut self, task: &CompiledTask, parameters: &Properties) -> u32 {
        let (digest, parameters) =
            (task.digest, parameters.iter().map(|it| it.key).collect::<Labels>());
        let recipe = *self.recipes.entry((digest, parameters)).or_insert_with(|| {
            let definition = Some(Arc::new(task.spec.definition()));
            let (task, version) = (task.name.clone(), task.version.clone());
            self.results.recipes.push(Recipe { task, version, digest, parameters, definition });
            self.results.recipes.len() as u32 - 1
        });
        self.last_recipe = parameters.is_empty().then_some((digest, recipe));
        recipe
    }
}

/// What Experience keeps of a fact that a task read: `(:Snapshot {bucket, …})`.
pub(crate) fn snapshot_of(fact: &Record) -> Record {
    let bucket = match *fact.labels {
        [] => Value::Null,
        [label] => label.into(),
        _ => fact.labels.iter().copied().collect(),
    };
    let escaped = names::escape(&fact.properties, &["bucket"]);
    Record::new(*SNAPSHOT, escaped.chain([("bucket".into(), bucket)]).collect::<Properties>())
}
