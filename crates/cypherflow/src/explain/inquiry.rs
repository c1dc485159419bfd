//! Works out why each task of one submission ran or did not.

use std::{fmt, sync::Arc, time::Duration};

use cypherflow_graph::Draft;
use cypherflow_store::{SubmissionId, TaskState};

use super::{
    Cause, Explanation,
    compare::Comparison,
    order::{Influence, roots_first},
    past::{Past, Pasts, Survey},
    recorded::{Entry, Recorded},
    sketch::{Sketch, Sketcher, draft_of, is_answer_link},
};
use crate::{SubmissionGraph, TaskReport, engine::Shared, lifecycle::reasons};

/// Explains the tasks of one submission, as it stood when [`Engine::explain`](crate::Engine::explain)
/// was called. What it learns for one task serves the next.
pub struct Inquiry {
    shared: Arc<Shared>,
    id: SubmissionId,
    /// Or now, if it has not ended.
    ended_at: u64,
    graph: SubmissionGraph,
    draft: Draft,
    recorded: Recorded,
    survey: Survey,
    influence: Influence,
    pasts: Pasts,
    sketcher: Sketcher,
}

impl fmt::Debug for Inquiry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Inquiry").field(&self.id).finish()
    }
}

/// Whether its function was called, or would be outside a dry run.
fn runs(task: &TaskReport) -> bool {
    matches!(task.state, TaskState::Computing | TaskState::Computed | TaskState::Aborted)
        || task.reason.as_deref() == Some(reasons::WOULD_RUN)
}

impl Inquiry {
    pub(super) fn new(shared: Arc<Shared>, id: SubmissionId, graph: SubmissionGraph) -> Self {
        let recorded = Recorded::of(&shared.ledger);
        let (draft, influence) = (draft_of(&graph), Influence::of(&graph));
        let (survey, pasts, sketcher) =
            (Survey::of(&graph.tasks, &recorded), Pasts::default(), Sketcher::default());
        let now = shared.clock.now();
        let ended_at = shared.history.find(id).map_or(now, |record| record.finished_at);
        Self { shared, id, ended_at, graph, draft, recorded, survey, influence, pasts, sketcher }
    }

    /// The submission's tasks, in the order of their ids.
    pub fn tasks(&self) -> &[TaskReport] {
        &self.graph.tasks
    }

    /// Why the task with this id ran, or did not. `None` if the submission has no such task.
    pub fn task(&mut self, id: u64) -> Option<Explanation> {
        let at = self.graph.tasks.binary_search_by_key(&id, |task| task.id).ok()?;
        Some(self.explain(at))
    }

    /// Why each task that was computed or aborted ran. Root causes come first, and then what
    /// followed from them.
    pub fn all_that_ran(&mut self) -> Vec<Explanation> {
        let ran =
            Vec::from_iter((0..self.graph.tasks.len()).filter(|&at| runs(&self.graph.tasks[at])));
        let mut all = Vec::from_iter(ran.into_iter().map(|at| self.explain(at)));
        roots_first(&mut all);
        all
    }

    fn explain(&mut self, at: usize) -> Explanation {
        let task = self.graph.tasks[at].clone();
        let named = self.survey.named.get(&task.id).map(|&index| self.recorded.entry(index));
        let mut explanation = Explanation {
            cause: why_not(&task, named),
            derivation: named.map(Entry::describe),
            differences: Vec::new(),
            omitted: 0,
            after: None,
            within: self.influence.within(task.node),
            task,
        };
        let task = &explanation.task;
        if runs(task) {
            // One that another engine made after this task began has taken the place of its own.
            let is_own = |it: &Entry<'_>| {
                it.stored.task_id == task.id || it.recipe.is_foreign && it.stored.task_id > task.id
            };
            let own = named.filter(is_own).map(|it| it.index);
            match own.or(self.survey.expansions.get(&task.id).copied()) {
                None if named.is_some() => explanation.cause = Cause::Verified,
                own => self.why(&mut explanation, own),
            }
        }
        explanation
    }

    /// Fills in why a task ran. `own` is a derivation that it made.
    fn why(&mut self, out: &mut Explanation, own: Option<u32>) {
        let (task, recorded) = (&out.task, &self.recorded);
        let past = self.pasts.of((self.id, task, own), &self.survey, recorded, &self.shared);
        let made = own.map(|own| recorded.entry(own));
        // Until it has been recorded, what a task has added to its node cannot be told apart.
        let parameters = made.map(|made| made.recipe.parameters);
        let sketch =
            self.sketcher.sketch(&past.layout, &self.draft, task.node, parameters, |it| it);

        let same = past.nearest.same_as(&sketch).iter().map(|&index| recorded.entry(index));
        let is_same_task = |it: &Entry<'_>| match (made, &it.recipe.definition) {
            (Some(made), _) => made.recipe.digest == it.recipe.digest,
            (None, None) => it.recipe.version == task.version,
            (None, known) => it.recipe.version == task.version && *known == past.definition,
        };
        let repeated = same.clone().rfind(is_same_task);
        let nearest = repeated.or_else(|| same.clone().next_back());
        let nearest =
            nearest.or_else(|| past.nearest.most_like(&sketch).map(|it| recorded.entry(it)));
        out.derivation = nearest.map(Entry::describe);

        if let Some(cause) = self.why_again(task, &past, &sketch, repeated, made) {
            out.derivation = repeated.map(Entry::describe);
            out.cause = cause;
            return;
        }
        let behind = |source| self.influence.behind(task.node, source);
        let Some(nearest) = nearest else {
            let sources = sketch.hops.iter().flatten().map(|member| Some(member.source));
            (out.cause, out.after) = (Cause::First, sources.chain([None]).find_map(behind));
            return;
        };
        let (old, mut comparison) = (nearest.recipe, Comparison::default());
        comparison.definitions(
            (&old.version, old.definition.as_deref()),
            (&task.version, past.definition.as_deref()),
        );
        let earlier = self.pasts.sketcher.derivation(&past.layout, recorded, nearest.index);
        comparison.inputs(&past.layout, &earlier, &sketch);
        let Comparison { differences, omitted, is_redefined, sources } = comparison;
        let causes: Option<Vec<_>> = sources.into_iter().map(behind).collect();
        out.after = causes.filter(|_| !is_redefined).and_then(|causes| causes.first().copied());
        (out.cause, out.differences, out.omitted) = (Cause::Changed, differences, omitted);
    }

    /// The causes that do not lie in a change. `repeated` is the same computation, made earlier.
    fn why_again(
        &self,
        task: &TaskReport,
        past: &Past,
        sketch: &Sketch,
        repeated: Option<Entry<'_>>,
        made: Option<Entry<'_>>,
    ) -> Option<Cause> {
        let tasks = self.shared.tasks.current();
        let current = tasks.named(&task.name);
        let spec = current.filter(|it| it.version == task.version).map(|it| &it.spec);
        if spec.is_some_and(|spec| spec.volatile) {
            return Some(Cause::Volatile);
        }
        if task.log.as_ref().is_some_and(|log| log.starts_with(reasons::DAMAGED)) {
            return Some(Cause::Damaged);
        }
        if let Some((submission, attempt)) = past.aborted.get(&sketch.hash())
            && repeated.is_none_or(|it| it.stored.task_id < attempt.id)
        {
            let reason = attempt.reason.clone().unwrap_or_default();
            return Some(Cause::Retried { submission: *submission, reason });
        }
        let repeated = repeated?;
        let key = repeated.stored.key;
        // The key of an expansion's answer says nothing of the task's own.
        if !self.recorded.reads(repeated.index).any(|rel| is_answer_link(rel.rel_type)) {
            if made.is_some_and(|made| made.stored.key != key) {
                return Some(Cause::Volatile);
            }
            let found = self.shared.ledger.lookup(key);
            if made.is_none() && found.is_some_and(|it| it.derivation == repeated.index) {
                return Some(Cause::Verified);
            }
        }
        let age = || Duration::from_millis(self.time_of(made).saturating_sub(repeated.stored.time));
        let has_expired = spec.and_then(|spec| spec.ttl).is_some_and(|ttl| age() >= ttl);
        Some(if has_expired { Cause::Expired } else { Cause::Forgotten })
    }

    /// About when a task ran, in milliseconds since 1970.
    fn time_of(&self, made: Option<Entry<'_>>) -> u64 {
        made.map_or(self.ended_at, |made| made.stored.time)
    }
}

fn why_not(task: &TaskReport, named: Option<Entry<'_>>) -> Cause {
    let reason = task.reason.as_deref().unwrap_or_default();
    match task.state {
        TaskState::Cached if named.is_none_or(|it| it.stored.task_id != task.id) => Cause::Cached,
        TaskState::Cached => Cause::Reevaluated,
        TaskState::NotEligible if reason.starts_with(reasons::UPSTREAM) => Cause::FailedUpstream,
        TaskState::NotEligible if reason.ends_with(reasons::OUTRANKED) => Cause::Outranked,
        TaskState::NotEligible if reason == reasons::CANCELLED => Cause::Cancelled,
        TaskState::NotEligible => Cause::NotEligible,
        _ => Cause::Waiting,
    }
}
