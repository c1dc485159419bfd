//! What a folder should hold, changed at random beside a real store.

use std::{collections::BTreeMap, fs, path::Path, sync::Arc};

use cypherflow_graph::{Changes, Graph, GraphRead, IndexDefinition};
use cypherflow_store::{Commit, Contents, Definition, Derivation, Key, Recipe, Store, StoreError};
use fastrand::Rng;

use crate::random;

#[derive(Default)]
pub struct Model(pub Contents);

impl Model {
    /// Changes every part of the contents, and commits that.
    pub fn step(&mut self, rng: &mut Rng, store: &mut Store) -> Result<(), StoreError> {
        (0..rng.u8(..6)).for_each(|_| self.derive(rng));
        let fact_changes: Vec<_> = random::some(rng, 3, |rng| self.change_facts(rng));

        let Contents { results, facts, history, next_sequence, next_task_id, .. } = &mut self.0;
        let added = random::submission(rng, *next_sequence);
        history.push(added.clone());
        let expired = history.extract_if(.., |_| rng.u8(..8) == 0);
        let expired: Vec<_> = expired.map(|record| record.id.sequence).collect();
        *next_sequence += 1;
        *next_task_id += rng.u64(..1000);
        store.commit(&Commit {
            fact_changes: &fact_changes,
            submissions: &[Arc::new(added)],
            expired: &expired,
            next_sequence: *next_sequence,
            next_task_id: *next_task_id,
            ..Commit::new(results, facts)
        })
    }

    fn derive(&mut self, rng: &mut Rng) {
        let results = &mut self.0.results;
        if results.recipes.is_empty() || rng.bool() {
            results.recipes.push(Recipe {
                task: random::text(rng).into(),
                version: random::text(rng).into(),
                digest: std::array::from_fn(|_| rng.u8(..)),
                parameters: random::labels(rng),
                definition: rng.bool().then(|| {
                    let [config, spec, version_parts] = [2, 1, 1].map(|it| random::value(rng, it));
                    Arc::new(Definition { config, spec, version_parts })
                }),
                is_foreign: rng.bool(),
            });
        }
        let output = results.graph.push_node(random::record(rng));
        for _ in 0..rng.u8(..3) {
            let from = rng.u32(..=output);
            results.graph.push_rel(random::rel(rng, from, output));
        }
        results.derivations.push(Derivation {
            key: Key(rng.u128(..).to_le_bytes()),
            recipe: rng.u32(..results.recipes.len() as u32),
            output,
            rels_end: results.graph.graph().rel_slots(),
            cost: rng.f32(),
            task_id: random::count(rng),
            time: random::count(rng),
        });
    }

    /// Relationships join even slots and only odd slots are emptied, so none is left dangling.
    fn change_facts(&mut self, rng: &mut Rng) -> Changes {
        let facts = &mut self.0.facts;
        let (from, to, other, rel) =
            (2 * rng.u32(..8), 2 * rng.u32(..8), 2 * rng.u32(..8) + 1, rng.u32(..16));
        facts.put_node(from, Some(random::record(rng)));
        facts.put_node(to, Some(random::record(rng)));
        facts.put_node(other, rng.bool().then(|| random::record(rng)));
        facts.put_rel(rel, rng.bool().then(|| random::rel(rng, from, to)));
        let indexes = rng.bool();
        if indexes {
            facts.put_indexes(random::some(rng, 2, |rng| IndexDefinition {
                name: random::text(rng).into(),
                label: random::text(rng).into(),
                keys: random::labels(rng),
                unique: rng.bool(),
            }));
        }
        Changes { nodes: vec![from, to, other], rels: vec![rel], indexes, ..Changes::default() }
    }
}

/// Everything in `contents`, in a form that can be compared.
pub fn listing(contents: &Contents) -> Vec<String> {
    let Contents { results, facts, history, next_sequence, next_task_id, .. } = contents;
    let mut lines = vec![format!("{next_sequence} {next_task_id} {:?}", facts.indexes())];
    lines.extend(elements("fact", facts).chain(elements("result", results.graph.graph())));
    lines.extend(results.recipes.iter().map(|recipe| format!("{recipe:?}")));
    lines.extend(results.derivations.iter().map(|derivation| format!("{derivation:?}")));
    lines.extend(history.iter().map(|record| format!("{record:?}")));
    lines
}

fn elements(kind: &str, graph: &Graph) -> impl Iterator<Item = String> {
    let node = move |slot| Some(format!("{kind} {slot} {:?}", graph.node(slot)?));
    let rel = move |slot| Some(format!("{kind} {slot} {:?}", graph.rel(slot)?));
    (0..graph.node_slots()).filter_map(node).chain((0..graph.rel_slots()).filter_map(rel))
}

/// The content of each file of a folder.
pub type Files = BTreeMap<String, Vec<u8>>;

/// Leaves out the lock, which names whoever came last.
pub fn read_files(folder: &Path) -> Files {
    let names = fs::read_dir(folder).unwrap().map(|it| it.unwrap().file_name().into_string());
    let read = |name: String| (name.clone(), fs::read(folder.join(name)).unwrap());
    names.map(Result::unwrap).filter(|name| name != "lock").map(read).collect()
}

pub fn folder_with(files: &Files) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    folder
}

/// A folder with some of everything.
pub struct Sample {
    pub listing: Vec<String>,
    /// Its files after an orderly end.
    pub closed: Files,
    /// Its files as a crash after the last commit would leave them.
    pub crashed: Files,
}

impl Sample {
    pub fn new() -> Self {
        let (folder, mut model) = (tempfile::tempdir().unwrap(), Model::default());
        let (mut store, mut rng) = (Store::open(&folder).unwrap().0, Rng::with_seed(1));
        (0..12).for_each(|_| model.step(&mut rng, &mut store).unwrap());
        let crashed = read_files(folder.path());
        drop(store);
        Self { listing: listing(&model.0), closed: read_files(folder.path()), crashed }
    }
}
