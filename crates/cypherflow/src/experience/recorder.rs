//! Adding derivations to the results, whose nodes are merged by content.

use std::{hash::BuildHasher, sync::Arc};

use cypherflow_graph::{GraphRead, Labels, Properties, Record, Rel, Value};
use cypherflow_store::{Derivation, Key, Recipe, Results};
use foldhash::{HashMap, quality::RandomState};

use super::{BATCH, table::Table};
use crate::{
    names::{self, SNAPSHOT},
    task::CompiledTask,
};

pub(super) type Recipes = HashMap<([u8; 32], Labels), u32>;

pub(super) struct ByContent {
    pub table: Table,
    hasher: RandomState,
}

impl ByContent {
    pub fn new(results: &Results) -> Self {
        let (graph, hasher) = (results.graph.graph(), RandomState::default());
        let entries =
            graph.nodes_from(0).map(|(index, node)| (hasher.hash_one(node) as u32, index));
        Self { table: Table::new(graph.estimate_nodes(None), entries), hasher }
    }

    #[inline]
    pub fn hash(&self, record: &Record) -> u32 {
        self.hasher.hash_one(record) as u32
    }

    #[inline]
    pub fn find(&self, results: &Results, hash: u32, record: &Record) -> Option<u32> {
        self.table.find(hash, |index| results.node(index) == record)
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

impl<'a> Recorder<'a> {
    pub(super) fn new(
        results: &'a mut Results,
        by_content: &'a mut ByContent,
        recipes: &'a mut Recipes,
    ) -> Self {
        Self { results, by_content, recipes, last_recipe: None }
    }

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
