//! Facts: one writer at a time changes a copy of its own, while readers go on with their snapshots.
//!
//! A new copy shares its memory with the original, but its first write to a chunk copies that chunk.
//! So when nobody is reading the graph that a commit replaces, it is given the same few changes and
//! becomes the next writer's copy.

mod proposals;

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Duration,
};

use cypherflow_graph::{Changes, Graph, GraphWrite};
use cypherflow_query::Clock as _;
use parking_lot::Mutex;
pub(crate) use proposals::Proposal;
use proposals::Proposals;
use tokio::sync::{Notify, OwnedMutexGuard};

use super::{
    Kinds, ResultsView, Sweeper,
    fact_writer::FactWriter,
    write_lock::{Locked, WriteLimits, WriteLock},
};
use crate::{
    Error, Files,
    clock::Clock,
    cluster::{Lease, Tenure},
    files::Pinned,
};

/// This many changes are quick to repeat or to free, in a graph of any size.
const FEW_CHANGES: usize = 256;

/// A graph that equals the head, and that no reader has.
type Spare = Option<Arc<Graph>>;

pub(crate) struct Facts {
    /// Held for moments only.
    state: Mutex<State>,
    lock: WriteLock<Spare>,
    /// In a cluster, the holder of the lock needs this too.
    lease: Option<Arc<Lease>>,
    /// Keeps labels from being freed while another engine's write brings facts that have them.
    relabelling: Mutex<()>,
    /// Whether a label may have lost its last fact. Only the holder of the lock can tell.
    has_loose_labels: AtomicBool,
    kinds: Arc<Kinds>,
    pub limits: WriteLimits,
    /// Wakes live submissions when readers get new facts.
    pub changed: Notify,
    pub sweeper: Sweeper,
    clock: Clock,
}

struct State {
    /// With every commit so far.
    head: Arc<Graph>,
    /// What is on disk, or in a cluster what is in the log. Readers see this, so they never see what
    /// may be undone.
    saved: Option<Arc<Graph>>,
    /// How often commits have been undone.
    rollbacks: u64,
    /// How often they had been when the last turn began. A spare from before is of no use.
    spare_rollbacks: u64,
    proposals: Proposals,
    /// What readers see at a later moment than it was written, once something in it has expired.
    aged: Option<Arc<Graph>>,
}

impl State {
    /// What readers see, at the moment when it was written.
    fn shown(&self) -> &Arc<Graph> {
        self.saved.as_ref().unwrap_or(&self.head)
    }
}

impl Facts {
    pub fn new(
        graph: Graph,
        kinds: Arc<Kinds>,
        durable: bool,
        lease: Option<Arc<Lease>>,
        limits: WriteLimits,
        clock: Clock,
    ) -> Self {
        let head = Arc::new(graph);
        let saved = (durable || lease.is_some()).then(|| Arc::clone(&head));
        let (rollbacks, spare_rollbacks, proposals, aged) = Default::default();
        Self {
            state: State { head, saved, rollbacks, spare_rollbacks, proposals, aged }.into(),
            lease,
            relabelling: Mutex::default(),
            lock: WriteLock::new(limits.wait),
            has_loose_labels: false.into(),
            kinds,
            limits,
            changed: Notify::new(),
            sweeper: Sweeper::default(),
            clock,
        }
    }

    /// The facts as they are now. It is the same `Arc` until something is written or expires.
    pub fn snapshot(&self) -> Arc<Graph> {
        let state = self.state.lock();
        let latest = Arc::clone(state.aged.as_ref().unwrap_or(state.shown()));
        drop(state);
        let Some(aged) = self.aged(&latest) else { return latest };
        let mut state = self.state.lock();
        let is_latest = Arc::ptr_eq(state.aged.as_ref().unwrap_or(state.shown()), &latest);
        if is_latest {
            state.aged = Some(Arc::clone(&aged));
        }
        drop(state);
        aged
    }

    /// `graph` without what has expired by now, unless that is nothing.
    pub fn aged(&self, graph: &Arc<Graph>) -> Option<Arc<Graph>> {
        let now = graph.deadline().map(|_| self.clock.timestamp())?;
        graph.ages_by(now).then(|| Arc::new(graph.at(now)))
    }

    /// How long it is until there is something to reclaim.
    pub(super) fn time_to_deadline(&self) -> Option<Duration> {
        let state = self.state.lock();
        let (deadline, moment) = (state.head.deadline()?, state.head.moment());
        drop(state);
        let left = deadline.saturating_sub(moment.max(self.clock.timestamp()));
        Some(Duration::from_millis(left.try_into().unwrap_or(0)))
    }

    fn is_head(&self, graph: &Arc<Graph>) -> bool {
        Arc::ptr_eq(&self.state.lock().head, graph)
    }

    fn shown(&self) -> Arc<Graph> {
        Arc::clone(self.state.lock().shown())
    }

    pub(super) fn try_turn(self: &Arc<Self>) -> Option<Turn> {
        let spare = self.lock.try_lock()?;
        let tenure = match &self.lease {
            Some(lease) => Some(lease.try_take()?),
            None => None,
        };
        Some(Turn::new(self, (spare, tenure)))
    }

    /// Waits until no one else writes.
    pub async fn turn(self: &Arc<Self>, cancel: Option<&AtomicBool>) -> Result<Turn, Error> {
        Ok(Turn::new(self, self.lock.lock(self.lease.as_ref(), cancel).await?))
    }

    pub fn turn_blocking(self: &Arc<Self>, cancel: Option<&AtomicBool>) -> Result<Turn, Error> {
        Ok(Turn::new(self, self.lock.lock_blocking(self.lease.as_ref(), cancel)?))
    }

    /// Refuses a thread that is inside a write.
    pub fn check_not_writing(&self) -> Result<(), Error> {
        self.lock.check_not_writing()
    }

    /// Whether a writer is waiting for its turn.
    pub fn is_wanted(&self) -> bool {
        self.lock.is_wanted() || self.lease.as_ref().is_some_and(|lease| lease.is_wanted())
    }

    /// Makes `graph` the head, and returns the old one.
    fn advance(&self, state: &mut State, graph: &Arc<Graph>) -> Arc<Graph> {
        let old = std::mem::replace(&mut state.head, Arc::clone(graph));
        if graph.deadline().is_some_and(|new| old.deadline().is_none_or(|old| new < old)) {
            self.sweeper.wake();
        }
        old
    }

    /// Shows readers facts that have reached the disk.
    pub fn publish(&self, graph: Arc<Graph>) {
        let before = self.shown();
        graph.adopt_indexes(&before);
        let mut state = self.state.lock();
        state.saved = Some(graph);
        let _stale = state.aged.take();
        drop(state);
        self.changed.notify_waiters();
        self.release_labels_soon();
    }

    /// Keeps a replaced graph for the next writer, unless one has begun already.
    pub fn recycle(&self, replaced: Replaced) {
        let Some(mut spare) = self.lock.try_lock() else { return };
        if spare.is_none() && self.is_head(&replaced.new) {
            *spare = replaced.into_spare();
        }
        if self.has_loose_labels.load(SeqCst) {
            self.release_labels();
        }
    }

    /// Undoes every commit that is not on disk, and dooms a turn that is under way. `discard` runs
    /// before there can be a new commit.
    pub fn roll_back<T>(&self, discard: impl FnOnce() -> T) -> T {
        let saved = self.shown();
        let mut state = self.state.lock();
        let _undone = std::mem::replace(&mut state.head, saved);
        state.rollbacks += 1;
        let discarded = discard();
        drop(state);
        self.release_labels_soon();
        discarded
    }

    fn release_labels_soon(&self) {
        self.has_loose_labels.store(true, SeqCst);
        if let Some(_guard) = self.lock.try_lock() {
            self.release_labels();
        }
    }

    fn release_labels(&self) {
        self.has_loose_labels.store(false, SeqCst);
        let _relabelling = self.lease.is_some().then(|| self.relabelling.lock());
        let head = Arc::clone(&self.state.lock().head);
        self.kinds.release_facts(&[&head, &self.shown()]);
    }
}

/// The right to write facts, and what has been written with it. Dropping it undoes that.
pub(crate) struct Turn {
    facts: Arc<Facts>,
    /// It ends before the next writer gets the lock.
    _tenure: Option<Tenure>,
    /// During the turn it holds the writer's copy.
    spare: OwnedMutexGuard<Spare>,
    changes: Changes,
    labels_changed: bool,
    rollbacks: u64,
    is_durable: bool,
    /// The moment that readers had reached when the turn began, until its copy has caught up.
    seen: Option<i64>,
    pub pinned: Pinned,
}

impl Turn {
    fn new(facts: &Arc<Facts>, (mut spare, tenure): Locked<Spare>) -> Self {
        let _outdated;
        let state = &mut *facts.state.lock();
        let is_outdated = state.spare_rollbacks != state.rollbacks;
        (_outdated, state.spare_rollbacks) = (spare.take_if(|_| is_outdated), state.rollbacks);
        spare.get_or_insert_with(|| Arc::clone(&state.head));
        Self {
            facts: Arc::clone(facts),
            _tenure: tenure,
            spare,
            changes: Changes::default(),
            labels_changed: false,
            rollbacks: state.rollbacks,
            is_durable: state.saved.is_some(),
            seen: state.aged.as_ref().map(|aged| aged.moment()),
            pinned: Pinned::default(),
        }
    }

    /// The facts with this turn's changes.
    pub fn snapshot(&self) -> Option<Arc<Graph>> {
        self.spare.as_ref().map(|own| self.facts.aged(own).unwrap_or_else(|| Arc::clone(own)))
    }

    /// Whether nothing has been committed or has expired since `snapshot` was taken.
    pub fn follows(&self, snapshot: &Arc<Graph>) -> bool {
        self.facts.is_head(snapshot) && !snapshot.ages_by(self.facts.clock.timestamp())
    }

    fn graph(&mut self) -> &mut Graph {
        Arc::make_mut(self.spare.as_mut().expect("a turn has a graph until it ends"))
    }

    /// Brings the turn's copy to the present. If the clock has been set back, all that had expired is
    /// reclaimed first, so that none of it returns.
    pub(super) fn keep_time(&mut self) -> Result<(), Error> {
        let (seen, now) = (self.seen.take(), self.facts.clock.timestamp());
        let graph = self.graph();
        let reached = graph.moment().max(seen.unwrap_or(i64::MIN));
        if now < reached {
            graph.set_moment(reached);
            self.reclaim(usize::MAX)?;
        }
        self.graph().set_moment(now);
        Ok(())
    }

    /// Frees about `most` things that have expired, and returns whether there are more.
    pub(super) fn reclaim(&mut self, most: usize) -> Result<bool, Error> {
        if !self.spare.as_ref().is_some_and(|graph| graph.is_overdue()) {
            return Ok(false);
        }
        let mut transaction = self.graph().begin();
        transaction.reclaim(most);
        let changes = transaction.commit()?;
        self.labels_changed |= !changes.nodes.is_empty();
        self.changes.append(changes);
        Ok(self.graph().is_overdue())
    }

    /// Runs `statement`, and undoes it if it fails or breaks a constraint.
    pub fn write<T, E: From<Error>>(
        &mut self,
        results: ResultsView,
        files: &Files,
        statement: impl FnOnce(&mut dyn GraphWrite) -> Result<T, E>,
    ) -> Result<T, E> {
        self.keep_time()?;
        let graph = self.spare.as_mut().expect("a turn has a graph until it ends");
        let mut writer = FactWriter {
            transaction: Arc::make_mut(graph).begin(),
            results,
            kinds: &self.facts.kinds,
            labels_changed: &mut self.labels_changed,
            files,
            pinned: &mut self.pinned,
        };
        let _writing = self.facts.lock.writing();
        let value = statement(&mut writer)?;
        crate::buckets::relink(&mut writer.transaction).map_err(Error::from)?;
        self.changes.append(writer.transaction.commit().map_err(Error::from)?);
        Ok(value)
    }

    /// Takes the turn's copy and what has been done to it.
    fn seal(&mut self) -> Result<(Arc<Graph>, Changes), Error> {
        // Writers that leave the sweeper no turn free more than they add.
        self.reclaim(2 * self.changes.count())?;
        let graph = self.spare.take().expect("a turn has a graph until it ends");
        graph.adopt_indexes(&self.facts.shown());
        Ok((graph, std::mem::take(&mut self.changes)))
    }

    /// Makes the changes the head. With a data folder, `save` gets them before any later commit, and
    /// once they are on disk the graph that they replace can be [recycled](Facts::recycle).
    pub fn commit<S>(
        mut self,
        save: impl FnOnce(&Arc<Graph>, Changes) -> Option<S>,
    ) -> Result<(Option<S>, Option<Replaced>), Error> {
        let (graph, changes) = self.seal()?;
        let mut state = self.facts.state.lock();
        if state.rollbacks != self.rollbacks {
            let why = "an earlier write that this one built on could not be saved; try again";
            return Err(Error::Contended(why.into()));
        }
        let old = self.facts.advance(&mut state, &graph);
        if self.is_durable {
            let kept = is_worth_repeating(&changes, &graph).then(|| changes.clone());
            let saving = save(&graph, changes);
            drop(state);
            return Ok((saving, kept.map(|changes| Replaced { old, new: graph, changes })));
        }
        let stale = state.aged.take();
        drop(state);
        drop(stale);
        self.facts.changed.notify_waiters();
        if is_worth_repeating(&changes, &graph) {
            *self.spare = Replaced { old, new: graph, changes }.into_spare();
        }
        Ok((None, None))
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        // A copy of what is not on disk yet would outlast a rollback of that.
        let is_safe = || {
            let state = self.facts.state.lock();
            state.rollbacks == self.rollbacks && Arc::ptr_eq(&state.head, state.shown())
        };
        if self.changes != Changes::default() || (self.is_durable && !is_safe()) {
            let undone = self.spare.take();
            if self.changes.count() > FEW_CHANGES {
                // This may be an async thread, and giving so much memory back takes a while.
                rayon::spawn(|| drop(undone));
            }
        }
        if self.labels_changed || self.facts.has_loose_labels.load(SeqCst) {
            self.facts.release_labels();
        }
    }
}

/// A graph that a commit has replaced, and how.
pub(crate) struct Replaced {
    old: Arc<Graph>,
    new: Arc<Graph>,
    changes: Changes,
}

impl Replaced {
    fn into_spare(mut self) -> Spare {
        Arc::get_mut(&mut self.old)?.catch_up(&self.new, &self.changes);
        Some(self.old)
    }
}

/// Whether making `changes` twice is cheaper than copying the chunks that the next writer will touch.
fn is_worth_repeating(changes: &Changes, graph: &Graph) -> bool {
    let size = graph.node_slots() as usize + graph.rel_slots() as usize;
    changes.count() <= FEW_CHANGES.max(size / 64)
}
