//! One update of a live submission: working out what has changed, and doing the least that covers it.
//!
//! All of an update reads one snapshot of the facts. It runs on a blocking thread.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use cypherflow_graph::{ArcStr, Graph, NodeId, Record};
use cypherflow_store::{Counts, FACTS_SPACE, Status};
use foldhash::HashMap;
use tokio::time::Instant;

use super::{
    Edits, Inbox, Observed, Update, diff::Diff, outside::Outside, settled::Settled, table::Table,
};
use crate::{
    Engine, Error, NodeKey, Outcome, Submission,
    engine::Share,
    run::{Driver, Origin, Run},
    submission::{Mode, Site, Source, Work},
};

/// How many reads may be noted between two builds, beyond as many as a build costs.
const SPARE_NOTES: usize = 4096;

pub(super) struct Keeper {
    engine: Engine,
    inbox: Arc<Inbox>,
    submission: Submission,
    /// The facts that the rows are true of, and what was read of them.
    observed: Observed,
    /// Revisions only add to what has been read. Past this much, a build lets go of what is outdated.
    max_notes: usize,
    outside: Outside,
    /// The room that its graph takes between runs, within the engine's limits.
    share: Share,
    /// Whether the rows are true of nothing, so that the next update starts afresh.
    is_lost: bool,
    /// The last run that built the whole graph. It has no graph if it only read.
    whole: Option<(Outcome, Option<Settled>)>,
    table: Table,
    /// False before the first update, and after an error.
    has_reported: bool,
    /// False before the first update, and after one that found the engine busy.
    is_answered: bool,
    /// The error that was reported last, if nothing has been since.
    refusal: Option<String>,
}

impl Keeper {
    pub fn new(engine: Engine, inbox: Arc<Inbox>, submission: Submission) -> Self {
        let facts = engine.shared().facts.snapshot();
        let observed = Observed::new(engine.shared(), facts, submission.folder.clone());
        let (whole, table) = (None, Table::default());
        Self {
            max_notes: 0,
            outside: Outside::default(),
            share: engine.shared().load.idle_share(),
            engine,
            inbox,
            submission,
            observed,
            is_lost: true,
            whole,
            table,
            has_reported: false,
            is_answered: false,
            refusal: None,
        }
    }

    /// Whether the facts have been written, results forgotten or tasks offered since the last update.
    pub fn is_behind(&self) -> bool {
        !Arc::ptr_eq(&self.observed.facts, &self.engine.shared().facts.snapshot())
            || self.outside.has_forgotten(self.engine.shared())
            || self.has_old_tasks()
    }

    fn has_old_tasks(&self) -> bool {
        self.observed.tasks.id != self.engine.shared().tasks.current().id
    }

    /// When an update should look at the files that it follows.
    pub fn look_at(&self) -> Option<Instant> {
        self.outside.look_at
    }

    /// Lets go of the engine now, so that its data folder is free, and of the rest on another thread.
    pub fn retire(self, runtime: &tokio::runtime::Handle) {
        let Self { submission, observed, whole, table, .. } = self;
        runtime.spawn_blocking(move || drop((submission, observed, whole, table)));
    }

    /// Returns nothing if there is nothing to tell, and the owner has made no edit.
    pub fn update(&mut self, edits: Edits) -> Result<Option<Update>, Error> {
        let is_edited = !edits.is_empty();
        // Until the files that this update stores are pinned.
        let _hold = self.engine.shared().files.blobs().hold();
        let update = self.catch_up(edits);
        self.outside.schedule(self.engine.shared(), &self.observed.files);
        self.is_answered = !matches!(update, Err(Error::Busy(_)));
        let refusal = update.as_ref().err().map(ToString::to_string);
        let is_repeat = std::mem::replace(&mut self.refusal, refusal) == self.refusal;
        match update {
            Err(_) if is_repeat && !is_edited && self.is_answered => Ok(None),
            update => update,
        }
    }

    fn catch_up(&mut self, edits: Edits) -> Result<Option<Update>, Error> {
        let is_asked = !edits.is_empty() || !self.has_reported;
        let (shared, stop) = (self.engine.shared(), &|| self.inbox.is_dropped.load(Relaxed));
        let has_changed =
            self.outside.has_changed(shared, &self.observed.files, stop) || self.has_old_tasks();
        let is_moved = !std::ptr::eq(&*self.observed.facts, &*shared.facts.snapshot());
        if !has_changed && !is_moved && edits.is_empty() && self.is_answered {
            return Ok(None);
        }
        self.is_lost |= has_changed;
        // Until the files that it copies from them are pinned.
        let facts = self.engine.shared().borrow_facts();
        let older = std::mem::replace(&mut self.observed.facts, Arc::clone(&*facts));
        let revised = match self.apply(edits).and_then(|nodes| self.assess(&older, nodes)) {
            None => None,
            Some((nodes, facts)) if nodes.is_empty() && facts.is_empty() && !is_asked => {
                return Ok(None);
            }
            Some((nodes, facts)) => self.revise(nodes, facts),
        };
        let before = self.whole.as_ref().map(|(outcome, _)| outcome.clone());
        let (diff, counts) = match revised {
            Some(revised) => revised,
            None => self.rebuild().inspect_err(|_| self.has_reported = false)?,
        };
        let Some((outcome, _)) = &self.whole else { return Ok(None) };
        let is_as_before = |before: Outcome| {
            (before.status(), before.errors(), before.notice(), before.rows().columns())
                == (outcome.status(), outcome.errors(), outcome.notice(), outcome.rows().columns())
        };
        self.has_reported = true;
        if !is_asked && diff.is_empty() && before.is_some_and(is_as_before) {
            return Ok(None);
        }
        Ok(Some(Update {
            submission: outcome.id(),
            status: outcome.status(),
            columns: outcome.rows().columns().into(),
            removed: diff.removed,
            added: diff.added,
            counts,
            errors: outcome.errors().into(),
            notice: outcome.notice().map(Into::into),
        }))
    }

    /// Changes the submission. Returns its nodes that have changed, unless more than that has.
    fn apply(&mut self, edits: Edits) -> Option<HashMap<u32, Record>> {
        let (mut nodes, mut is_whole) = (HashMap::default(), edits.refreshes);
        if let Some(submission) = edits.replacement {
            (self.submission, is_whole) = (*submission, true);
        }
        if let Source::Graph(graph) = &mut self.submission.source {
            for ((node, key), value) in edits.properties {
                nodes.extend(graph.set(NodeKey(node), key, value).map(|record| (node, record)));
            }
        }
        for (name, value) in edits.params {
            is_whole |= self.submission.params.get(&name) != Some(&value);
            self.submission.params.insert(name, value);
        }
        (!is_whole).then_some(nodes)
    }

    /// The nodes to write anew and the facts to read again, unless the graph itself may change.
    fn assess(
        &self,
        older: &Graph,
        mut nodes: HashMap<u32, Record>,
    ) -> Option<(HashMap<u32, Record>, Vec<NodeId>)> {
        let (_, settled) = self.whole.as_ref().filter(|_| !self.is_lost)?;
        let settled =
            settled.as_ref().filter(|it| it.can_be_revised() && !self.table.reads_provenance);
        let (tasks, now) = (&self.observed.tasks, &*self.observed.facts);
        let keeps_shape = |node, new: &Record, is_copy| {
            settled.is_some_and(|settled| settled.keeps_shape(node, new, is_copy, tasks))
        };
        nodes.iter().all(|(&node, new)| keeps_shape(node, new, false)).then_some(())?;
        if std::ptr::eq(older, now) {
            return Some((nodes, Vec::new()));
        }

        let (changes, reads, mut facts) =
            (now.changes_since(older), self.observed.reads.lock(), Vec::new());
        let minds_rel = |&rel: &u32| reads.minds_rel(rel, older.rel(rel), now.rel(rel));
        if changes.rels.iter().any(minds_rel) || (changes.indexes && reads.minds_schema()) {
            return None;
        }
        for fact in changes.nodes {
            let (id, new) = (NodeId::new(FACTS_SPACE, fact), now.node(fact));
            if reads.minds_node(fact, older.node(fact), new) {
                return None;
            }
            match reads.copies_of(fact) {
                0 => {}
                // Any other copy is an expansion's.
                1 => {
                    let (node, new) = (settled?.copy_of(fact)?, new?);
                    keeps_shape(node, new, true).then(|| nodes.insert(node, new.clone()))?;
                }
                _ => return None,
            }
            if self.table.reads(id) {
                facts.push(settled.and(Some(id))?);
            }
        }
        Some((nodes, facts))
    }

    /// Gives up if a task or the `RETURN` fails: a whole run reports that properly.
    fn revise(
        &mut self,
        nodes: HashMap<u32, Record>,
        mut changed: Vec<NodeId>,
    ) -> Option<(Diff, Counts)> {
        let mut counts = Counts::default();
        if nodes.is_empty() && changed.is_empty() {
            return Some((Diff::default(), counts));
        }
        self.is_lost = true;
        if self.notes() > self.max_notes || self.engine.shared().objection().is_some() {
            return None;
        }
        let (outcome, settled) = self.whole.as_mut()?;
        let (outcome, mut settled) = (outcome.clone(), settled.take()?);
        let heading = || (outcome.expression().into(), outcome.parser().into());
        changed.extend(settled.revise(nodes, |excerpt| {
            let (round, run) = self.run(heading(), Work::Excerpt(Box::new(excerpt))).ok()?;
            counts += round.counts();
            run.take_remains()
                .filter(|_| round.status() == Status::Succeeded)
                .map(|remains| remains.0)
        })?);
        let mut table = std::mem::take(&mut self.table);
        let diff = self.at_site(&outcome, |site| {
            settled.evaluating(site, |with| Ok(table.revise(&changed, with)))
        });
        self.table = table;
        (self.whole, self.is_lost) = (Some((outcome, Some(settled))), false);
        Some((diff.ok()??, counts))
    }

    fn rebuild(&mut self) -> Result<(Diff, Counts), Error> {
        self.is_lost = true;
        self.whole.iter_mut().for_each(|whole| whole.1 = None);
        let shared = self.engine.shared();
        let facts = shared.borrow_facts();
        self.observed = Observed::new(shared, Arc::clone(&*facts), self.submission.folder.clone());
        self.share.release(None);
        self.outside.restart(shared)?;
        let (expression, parser, work) = shared.parse(self.submission.clone())?;
        let (outcome, run) = self.run((expression, parser), work)?;

        let has_succeeded = outcome.status() == Status::Succeeded;
        let pins = self.observed.pins.clone();
        let settled = run
            .take_remains()
            .map(|it| Settled::new(it, has_succeeded, &self.observed.tasks, pins));
        let size = settled.as_ref().map_or(0, Settled::size);
        self.share.grow_to(size)?;
        let mut table = Table::of(outcome.rows().values().into());
        let follow = |settled: &Settled| {
            self.at_site(&outcome, |site| {
                settled.evaluating(site, |with| table.follow(settled.parts(), with))
            })
        };
        // If the `RETURN` fails, the outcome has said so, and what it read on the way is noted.
        let is_followed = settled.as_ref().map(follow).is_none_or(|followed| followed.is_ok());
        let mut diff = Diff::default();
        diff.add((0, &self.table.rows()), (0, &table.rows()));
        self.is_lost = outcome.status() == Status::Cancelled || (has_succeeded && !is_followed);
        let counts = outcome.counts();
        (self.table, self.whole) = (table, Some((outcome, settled)));
        self.max_notes = 2 * self.notes() + size as usize + SPARE_NOTES;
        Ok((diff, counts))
    }

    fn notes(&self) -> usize {
        self.observed.reads.lock().count() + self.observed.files.count() + self.table.source_count()
    }

    /// Gives `read` what evaluating the `RETURN` of a submission that has ended needs.
    fn at_site<T>(&self, of: &Outcome, read: impl FnOnce(Site<'_>) -> T) -> T {
        self.observed.reads.lock().skips_values = true;
        let shared = self.engine.shared();
        read(Site {
            shared,
            tasks: &self.observed.tasks,
            id: of.id(),
            cancelled: &self.inbox.is_dropped,
            logged: false,
            share: &self.share,
            reading: &self.observed.files,
            observed: Some(&self.observed),
        })
    }

    fn run(
        &self,
        (expression, parser): (ArcStr, ArcStr),
        work: Work,
    ) -> Result<(Outcome, Arc<Run>), Error> {
        self.observed.reads.lock().skips_values = false;
        let origin = Origin {
            posting: None,
            resumes: None,
            expression,
            parser,
            is_watched: true,
            is_accepted: false,
            mode: Mode::Compute,
            observed: Some(self.observed.clone()),
            folder: self.submission.folder.clone(),
            request: None,
        };
        let start = self.engine.shared().clock.now();
        let run = Run::new(self.engine.shared(), origin)?;
        self.inbox.follow(&run);
        let outcome = tokio::runtime::Handle::current()
            .block_on(Driver::new(Arc::clone(&run)).outcome(work))?;
        self.outside.note_results(&outcome, start);
        Ok((outcome, run))
    }
}
