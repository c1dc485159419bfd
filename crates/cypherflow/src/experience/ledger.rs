//! The cache: every result, found by key or by content.

use std::{hash::BuildHasher, sync::Arc, time::Duration};

use cypherflow_graph::{Labels, Properties, Record, Rel, Symbol, Value};
use cypherflow_store::{Derivation, Key, Recipe, Results};
use foldhash::{HashMap, HashSet, quality::RandomState};
use hashbrown::HashTable;
use parking_lot::{Mutex, MutexGuard};

use super::{Linked, ResultsView, Versions};
use crate::{lifecycle::Produced, names::SNAPSHOT, task::CompiledTask};

pub(crate) struct Ledger(Mutex<State>);

struct State {
    /// Copied on write while a reader holds it, so readers never hold the lock.
    data: Arc<Linked>,
    by_key: Table,
    /// Filled on first use, so that a store opens quickly.
    by_content: Table,
    hasher: RandomState,
    recipes: HashMap<([u8; 32], Labels), u32>,
}

/// Finds an index by a 32-bit hash. The hash is kept, so that growing reads nothing else.
#[derive(Default)]
struct Table(HashTable<(u32, u32)>);

impl Table {
    #[inline]
    fn spread(hash: u32) -> u64 {
        u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }

    #[inline]
    fn find(&self, hash: u32, is_it: impl Fn(u32) -> bool) -> Option<u32> {
        let found = self.0.find(Self::spread(hash), |entry| entry.0 == hash && is_it(entry.1));
        found.map(|entry| entry.1)
    }

    #[inline]
    fn insert(&mut self, hash: u32, index: u32) {
        self.0.insert_unique(Self::spread(hash), (hash, index), |entry| Self::spread(entry.0));
    }

    fn reserve(&mut self, additional: usize) {
        self.0.reserve(additional, |entry| Self::spread(entry.0));
    }
}

#[inline]
fn key_hash(key: Key) -> u32 {
    u128::from_le_bytes(key.0) as u32
}

impl Ledger {
    /// `current` holds the digests of the engine's tasks.
    pub fn new(results: Results, current: HashSet<[u8; 32]>) -> Self {
        let mut by_key = Table::default();
        by_key.reserve(results.derivations.len());
        for (index, derivation) in (0..).zip(results.derivations.iter()) {
            by_key.insert(key_hash(derivation.key), index);
        }
        let recipes = results.recipes.iter().map(|recipe| (recipe.digest, recipe.parameters));
        Self(Mutex::new(State {
            recipes: recipes.zip(0..).collect(),
            data: Arc::new(Linked::new(results, current)),
            by_key,
            by_content: Table::default(),
            hasher: RandomState::default(),
        }))
    }

    /// A lookup is by key alone. Matching a task's inputs against results would pair the inputs of
    /// different computations.
    #[inline]
    pub fn lookup(&self, key: Key) -> Option<Produced> {
        let state = self.0.lock();
        let results = &state.data.results;
        let is_it = |index: u32| results.derivations[index as usize].key == key;
        let derivation = state.by_key.find(key_hash(key), is_it)?;
        let result = results.derivations[derivation as usize].output;
        Some(Produced { derivation, result, record: results.node(result).clone() })
    }

    pub fn find_node(&self, record: &Record) -> Option<u32> {
        self.0.lock().find_node(record).ok()
    }

    pub fn key_of(&self, derivation: u32) -> Key {
        self.0.lock().data.results.derivations[derivation as usize].key
    }

    pub fn derivation_count(&self) -> usize {
        self.0.lock().data.results.derivations.len()
    }

    /// Starts to record one derivation.
    #[inline]
    pub fn recorder(&self) -> Recorder<'_> {
        Recorder(self.0.lock())
    }

    /// A snapshot whose elements can be read by index, but not searched.
    pub fn snapshot(&self) -> Arc<Linked> {
        Arc::clone(&self.0.lock().data)
    }

    /// A snapshot for Cypher.
    pub fn view(&self, versions: Versions) -> ResultsView {
        let mut state = self.0.lock();
        if !state.data.is_linked() {
            Arc::make_mut(&mut state.data).link();
        }
        ResultsView::new(Arc::clone(&state.data), versions)
    }
}

impl State {
    /// The node's index, or else its hash.
    #[inline]
    fn find_node(&mut self, record: &Record) -> Result<u32, u32> {
        if self.by_content.0.is_empty() {
            self.hash_nodes();
        }
        let hash = self.hasher.hash_one(record) as u32;
        self.by_content.find(hash, |index| self.data.results.node(index) == record).ok_or(hash)
    }

    #[cold]
    fn hash_nodes(&mut self) {
        let results = &self.data.results;
        let count = results.graph.graph().node_slots();
        self.by_content.reserve(count as usize);
        for index in 0..count {
            self.by_content.insert(self.hasher.hash_one(results.node(index)) as u32, index);
        }
    }

    #[inline]
    fn results(&mut self) -> &mut Results {
        &mut Arc::make_mut(&mut self.data).results
    }
}

/// Adds one derivation: its nodes and relationships, then itself. No reader sees it half added.
pub(crate) struct Recorder<'a>(MutexGuard<'a, State>);

/// What a derivation records beside its nodes and relationships.
pub(crate) struct Computation<'a> {
    pub key: Key,
    pub task: &'a CompiledTask,
    pub task_id: u64,
    /// What was written on the output node.
    pub parameters: &'a Properties,
    pub output: u32,
    pub time: u64,
    pub cost: Duration,
}

impl Recorder<'_> {
    /// The index of the node with this content, which is added if it is new.
    #[inline]
    pub fn add_node(&mut self, record: &Record) -> u32 {
        self.0.find_node(record).unwrap_or_else(|hash| {
            let index = self.0.results().graph.push_node(record.clone());
            self.0.by_content.insert(hash, index);
            index
        })
    }

    /// Adds the copy of a fact as `(:Snapshot {bucket, …})`. A property of the fact that is itself
    /// called `bucket`, with any underscores in front, gets one more.
    pub fn add_snapshot(&mut self, fact: &Record) -> u32 {
        let bucket = match *fact.labels {
            [] => Value::Null,
            [label] => label.into(),
            _ => fact.labels.iter().copied().collect(),
        };
        let escaped = fact.properties.pairs().map(|(key, value)| {
            let clashes = key.as_str().trim_start_matches('_') == "bucket";
            (if clashes { Symbol::from(format!("_{key}")) } else { key }, value)
        });
        let properties: Properties = escaped.chain([("bucket".into(), bucket)]).collect();
        self.add_node(&Record::new(*SNAPSHOT, properties))
    }

    #[inline]
    pub fn add_rel(&mut self, rel: Rel) {
        self.0.results().graph.push_rel(rel);
    }

    /// Adds the derivation and returns its index.
    #[inline]
    pub fn finish(mut self, computation: Computation<'_>) -> u32 {
        let Computation { key, task, task_id, parameters, output, time, cost } = computation;
        let State { data, by_key, recipes, .. } = &mut *self.0;
        let results = &mut Arc::make_mut(data).results;
        let parameters = parameters.iter().map(|property| property.key).collect();
        let recipe = *recipes.entry((task.digest, parameters)).or_insert_with(|| {
            let (name, version) = (task.name.clone(), task.version.clone());
            results.recipes.push(Recipe { task: name, version, digest: task.digest, parameters });
            results.recipes.len() as u32 - 1
        });
        let (rels_end, cost) = (results.graph.graph().rel_slots(), cost.as_secs_f32());
        let index = results.derivations.len() as u32;
        results.derivations.push(Derivation { key, recipe, output, rels_end, cost, task_id, time });
        by_key.insert(key_hash(key), index);
        index
    }
}
