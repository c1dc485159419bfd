//! What came before a submission: the derivations of its tasks, and their aborted attempts.

use std::sync::Arc;

use cypherflow_graph::ArcStr;
use cypherflow_store::{Definition, SubmissionId, TaskState};
use foldhash::{HashMap, HashSet};

use super::{
    nearest::Nearest,
    recorded::Recorded,
    sketch::{Layout, Sketcher, draft_of},
};
use crate::{SubmissionGraph, TaskReport, engine::Shared, names::EXPANSION};

/// How many earlier submissions with aborted tasks are looked into, newest first.
const FAILURES: usize = 20;

/// The derivations, sorted out by how they bear on a submission.
#[derive(Default)]
pub(super) struct Survey {
    /// Those that its tasks made or found, by the tasks' ids.
    pub named: HashMap<u64, u32>,
    /// The expansions that its tasks returned, likewise.
    pub expansions: HashMap<u64, u32>,
    /// The earlier ones by their task's name, and whether it has reused each.
    earlier: HashMap<ArcStr, Vec<(u32, bool)>>,
}

impl Survey {
    pub fn of(tasks: &[TaskReport], recorded: &Recorded) -> Self {
        let first_id = tasks.first().map_or(0, |task| task.id);
        let cached = tasks.iter().filter(|task| task.state == TaskState::Cached);
        let reused = HashSet::from_iter(cached.filter_map(|task| task.derivation));

        let mut survey = Self::default();
        survey.earlier.extend(tasks.iter().map(|task| (task.name.clone(), Vec::new())));
        for entry in recorded.entries() {
            let Some(earlier) = survey.earlier.get_mut(&entry.recipe.task) else { continue };
            let (key, task_id) = (entry.stored.key, entry.stored.task_id);
            // An expansion's derivation names no inputs. Those of its answers do.
            match (recorded.node(entry.stored.output).labels == *EXPANSION, task_id < first_id) {
                (true, false) => _ = survey.expansions.insert(task_id, entry.index),
                (false, true) => earlier.push((entry.index, reused.contains(&key))),
                _ => {}
            }
        }
        let named = tasks.iter().filter_map(|task| Some((task.id, task.derivation_index?)));
        survey.named.extend(named.filter(|&(_, index)| recorded.has(index)));
        survey
    }
}

/// The past of one task.
pub(super) struct Past {
    pub definition: Option<Arc<Definition>>,
    pub layout: Layout,
    pub nearest: Nearest,
    /// The latest attempt that aborted, by the hash of its inputs.
    pub aborted: HashMap<u64, (SubmissionId, TaskReport)>,
}

/// Gathers the past of each task when it is first asked for.
#[derive(Default)]
pub(super) struct Pasts {
    by_name: HashMap<ArcStr, Arc<Past>>,
    pub sketcher: Sketcher,
}

impl Pasts {
    /// `own` is a derivation that `task` made, if it made one.
    pub fn of(
        &mut self,
        (id, task, own): (SubmissionId, &TaskReport, Option<u32>),
        survey: &Survey,
        recorded: &Recorded,
        shared: &Shared,
    ) -> Arc<Past> {
        if let Some(past) = self.by_name.get(&task.name) {
            return Arc::clone(past);
        }
        let earlier = survey.earlier.get(&task.name).map_or(&[][..], Vec::as_slice);
        let tasks = shared.tasks.current();
        let current = tasks.named(&task.name);
        let current = current.map(|it| (&it.version, Arc::new(it.spec.definition())));
        let stored = || {
            let recipes = recorded.entries().map(|entry| entry.recipe);
            recipes.filter(|it| it.task == task.name && it.version == task.version).last()
        };
        let definition = match (own, &current) {
            (Some(own), _) => recorded.entry(own).recipe.definition.clone(),
            (None, Some((version, now))) if **version == task.version => Some(Arc::clone(now)),
            (None, _) => stored().and_then(|recipe| recipe.definition.clone()),
        };
        let spec = definition.as_ref().or(current.as_ref().map(|it| &it.1)).map(|it| &it.spec);
        let layout = spec.and_then(Layout::new).unwrap_or_default();

        let mut nearest = Nearest::default();
        for &(index, is_reused) in earlier {
            nearest.add(index, &self.sketcher.derivation(&layout, recorded, index), is_reused);
        }
        let aborted = aborted_attempts(id, task, &layout, shared);
        let past = Arc::new(Past { definition, layout, nearest, aborted });
        self.by_name.insert(task.name.clone(), Arc::clone(&past));
        past
    }
}

fn aborted_attempts(
    before: SubmissionId,
    of: &TaskReport,
    layout: &Layout,
    shared: &Shared,
) -> HashMap<u64, (SubmissionId, TaskReport)> {
    let mut records = shared.history.records();
    let before = shared.own_id(before);
    records.retain(|it| it.id.sequence < before.sequence && it.counts.aborted > 0);
    records.sort_by_key(|it| it.id.sequence);
    let (snapshot, mut attempts) = (shared.ledger.snapshot(), HashMap::default());
    for record in &records[records.len().saturating_sub(FAILURES)..] {
        let graph = SubmissionGraph::read(record, &snapshot.results);
        let (mut draft, mut sketcher) = (None, Sketcher::default());
        for task in graph.tasks.iter().filter(|task| task.state == TaskState::Aborted) {
            if task.name == of.name && task.version == of.version {
                let draft = draft.get_or_insert_with(|| draft_of(&graph));
                let sketch = sketcher.sketch(layout, draft, task.node, None, |node| node);
                attempts.insert(sketch.hash(), (record.public_id(), task.clone()));
            }
        }
    }
    attempts
}
