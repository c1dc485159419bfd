//! The thread that writes to the data folder, behind the scheduler.
//!
//! Whatever is asked for while one commit is under way goes into the next, so many submissions and
//! statements share one sync. Results are also saved unasked, a few times a second. A statement that
//! finds the folder idle commits on its own thread, which has to wait anyway.

use std::{
    sync::{Arc, mpsc},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use cypherflow_graph::{Changes, Graph};
use cypherflow_store::{
    Commit, Extent, Rewrite, Rewriter, Status, Store, StoreError, SubmissionRecord,
};
use parking_lot::{Condvar, Mutex};
use tokio::sync::oneshot;

use super::{
    journal::{Entries, Journal},
    shared::Counters,
};
use crate::{
    Error,
    cluster::Mirror,
    experience::{Facts, Ledger},
    history::History,
};

/// About how much finished work a crash can cost a submission that is still running.
const SAVE_INTERVAL: Duration = Duration::from_millis(100);
/// How often a commit also says when results were last used. Closing does too.
const RECENCY_INTERVAL: Duration = Duration::from_secs(30);

/// Called with a submission's record once that is on disk, or with a failed one if it cannot be.
type Report = Box<dyn FnOnce(Arc<SubmissionRecord>) + Send>;
type Saved = Result<(), StoreError>;

/// What is saved.
#[derive(Clone)]
pub(super) struct Sources {
    pub ledger: Arc<Ledger>,
    pub facts: Arc<Facts>,
    pub history: Arc<History>,
    pub counters: Arc<Counters>,
    /// In a cluster, it has the say on which results and facts go together.
    pub mirror: Option<Arc<Mirror>>,
}

pub(crate) struct Writer {
    inbox: Arc<Inbox>,
    /// Whoever holds it may take requests. `None` once the folder is closed.
    saver: Arc<Mutex<Option<Saver>>>,
    thread: Mutex<Option<JoinHandle<()>>>,
    rewriter: Rewriter,
}

#[derive(Default)]
struct Inbox {
    requests: Mutex<Requests>,
    arrived: Condvar,
}

impl Inbox {
    /// Until there are requests, or it is time to save unasked.
    fn wait(&self) {
        let mut requests = self.requests.lock();
        if requests.submissions.is_empty()
            && requests.statements.replies.is_empty()
            && requests.acceptances.is_empty()
            && !requests.is_closed
        {
            self.arrived.wait_for(&mut requests, SAVE_INTERVAL);
        }
    }

    fn take(&self) -> Requests {
        let mut requests = self.requests.lock();
        let next = Requests { is_closed: requests.is_closed, ..Requests::default() };
        std::mem::replace(&mut requests, next)
    }
}

#[derive(Default)]
struct Requests {
    submissions: Vec<(Arc<SubmissionRecord>, Report)>,
    statements: Statements,
    /// Those who wait for all so far to be on disk, the requests of running submissions included.
    acceptances: Vec<oneshot::Sender<Saved>>,
    /// A smaller file, which the next commit is to go to.
    rewrite: Option<Rewrite>,
    is_closed: bool,
}

/// Statements that wrote facts.
#[derive(Default)]
struct Statements {
    /// The facts after the last of them.
    facts: Option<Arc<Graph>>,
    changes: Vec<Changes>,
    replies: Vec<mpsc::SyncSender<Saved>>,
}

impl Writer {
    /// Starts on `store`, whose history is `records`.
    pub(super) fn start(
        store: Store,
        records: Vec<SubmissionRecord>,
        sources: Sources,
        journal: Journal,
    ) -> Result<Self, Error> {
        let saved_results = sources.ledger.extent();
        let (inbox, unsaved, expired) = (Arc::<Inbox>::default(), Vec::new(), Vec::new());
        let rewriter = store.rewriter();
        let mut saver = Saver {
            store,
            sources,
            journal,
            inbox: inbox.clone(),
            saved_results,
            saved_position: 0,
            unsaved,
            expired,
            has_failed: false,
            rewrite: None,
            recency_saved: None,
        };
        for record in records.into_iter().map(Arc::new) {
            match record.status {
                Status::Running => saver.sources.history.add_interrupted(record),
                _ => saver.remember(record),
            }
        }
        let saver = Arc::new(Mutex::new(Some(saver)));
        let serve = {
            let (inbox, saver) = (Arc::clone(&inbox), Arc::clone(&saver));
            move || {
                while saver.lock().is_some() {
                    inbox.wait();
                    Saver::serve_once(&mut saver.lock());
                }
            }
        };
        let thread = thread::Builder::new().name("cypherflow-writer".into()).spawn(serve);
        let thread =
            thread.map_err(|error| Error::Internal(format!("cannot start a thread: {error}")))?;
        Ok(Self { inbox, saver, thread: Mutex::new(Some(thread)), rewriter })
    }

    /// Saves a submission, with every result so far, and adds it to the history. A closed writer
    /// hands it back as failed.
    pub fn save_submission(
        &self,
        record: Arc<SubmissionRecord>,
        report: Report,
    ) -> Result<(), (Arc<SubmissionRecord>, Report)> {
        let mut requests = self.inbox.requests.lock();
        if requests.is_closed {
            return Err((failed(record, "the engine has been closed"), report));
        }
        requests.submissions.push((record, report));
        self.inbox.arrived.notify_one();
        Ok(())
    }

    /// Queues the facts as a statement left them, which must then [wait](Self::wait_for_facts).
    pub fn queue_facts(&self, facts: &Arc<Graph>, changes: Changes) -> mpsc::Receiver<Saved> {
        let (reply, saved) = mpsc::sync_channel(1);
        let Requests { statements, is_closed: false, .. } = &mut *self.inbox.requests.lock() else {
            return saved;
        };
        statements.facts = Some(Arc::clone(facts));
        statements.changes.extend(Some(changes).filter(|changes| *changes != Changes::default()));
        statements.replies.push(reply);
        saved
    }

    /// Blocks until queued facts are on disk. If that fails, they are rolled back.
    pub fn wait_for_facts(&self, saved: mpsc::Receiver<Saved>) -> Result<(), Error> {
        match self.saver.try_lock() {
            Some(mut saver) => Saver::serve_once(&mut saver),
            None => _ = self.inbox.arrived.notify_one(),
        }
        Ok(saved.recv().map_err(|_| Error::closed())??)
    }

    /// Saves the requests of the accepted submissions that are running. A closed writer hangs up.
    pub(super) fn save_requests(&self) -> oneshot::Receiver<Saved> {
        self.save_all(None)
    }

    fn save_all(&self, to: Option<Rewrite>) -> oneshot::Receiver<Saved> {
        let (reply, saved) = oneshot::channel();
        if let Requests { acceptances, rewrite, is_closed: false, .. } =
            &mut *self.inbox.requests.lock()
        {
            acceptances.push(reply);
            *rewrite = to.or(rewrite.take());
            self.inbox.arrived.notify_one();
        }
        saved
    }

    /// Blocks until all so far is on disk.
    pub fn flush(&self) -> Result<(), Error> {
        wait(self.save_all(None))
    }

    /// Blocks until the data folder holds no more results than `ledger` does. One thread may call this
    /// at a time, and only it may collect meanwhile.
    pub fn rewrite(&self, ledger: &Ledger) -> Result<(), Error> {
        let rewrite = self.rewriter.start(&ledger.snapshot().results)?;
        wait(self.save_all(rewrite))
    }

    /// Saves what is outstanding and unlocks the folder.
    pub(super) fn close(&self) {
        self.inbox.requests.lock().is_closed = true;
        self.inbox.arrived.notify_one();
        if self.thread.lock().take().is_some_and(|thread| thread.join().is_err()) {
            tracing::error!("the thread that writes the data folder panicked");
        }
    }
}

fn wait(saved: oneshot::Receiver<Saved>) -> Result<(), Error> {
    // An engine that joins a cluster may be built on a thread of a runtime.
    let saved = pollster::block_on(tokio::task::coop::unconstrained(saved));
    Ok(saved.map_err(|_| Error::closed())??)
}

fn failed(record: Arc<SubmissionRecord>, cause: impl std::fmt::Display) -> Arc<SubmissionRecord> {
    let mut record = Arc::unwrap_or_clone(record);
    record.status = Status::Failed;
    record.errors.push(format!("its results could not be saved: {cause}"));
    Arc::new(record)
}

struct Saver {
    store: Store,
    sources: Sources,
    journal: Journal,
    inbox: Arc<Inbox>,
    saved_results: Extent,
    /// In a cluster, where in the log this process last committed.
    saved_position: u64,
    /// Submissions in the history that a failed commit left off the disk.
    unsaved: Vec<Arc<SubmissionRecord>>,
    /// Submissions that have left the history, but not yet the disk.
    expired: Vec<u64>,
    /// Whether the last commit failed. The next then waits until someone asks.
    has_failed: bool,
    rewrite: Option<Rewrite>,
    /// When a commit last said when results were used. `None` before the first commit.
    recency_saved: Option<Instant>,
}

impl Saver {
    /// Saves what is due. The saver is gone once that has been the last, or has panicked.
    fn serve_once(place: &mut Option<Self>) {
        *place = place.take().and_then(|mut saver| saver.serve().then_some(saver));
    }

    /// Returns whether the folder stays open.
    fn serve(&mut self) -> bool {
        let Requests { submissions, statements, acceptances, rewrite, is_closed } =
            self.inbox.take();
        self.rewrite = rewrite;
        let entries = self.journal.due(!acceptances.is_empty(), is_closed);
        let has_results = self.sources.ledger.extent() != self.saved_results;
        // A process that has written nothing else leaves the folder as it is.
        let has_recency = is_closed
            && self.recency_saved.take().is_some()
            && self.sources.ledger.has_unsaved_recency();
        let mirror = self.sources.mirror.as_deref();
        // Reads move the position too, so for its sake alone there is a commit only at the end.
        let has_followed = mirror.is_some_and(|it| {
            it.has_unsaved_facts() || (is_closed && it.position() != self.saved_position)
        });
        let is_behind = has_results
            || has_followed
            || has_recency
            || self.rewrite.is_some()
            || !self.unsaved.is_empty()
            || !entries.is_empty();
        let is_due = is_behind
            && mirror.is_none_or(Mirror::has_joined)
            && (is_closed || !self.has_failed || !acceptances.is_empty());
        let mut saved = Ok(());
        if is_due || !submissions.is_empty() || !statements.replies.is_empty() {
            saved = self.save(submissions, statements, &entries);
        }
        acceptances.into_iter().for_each(|reply| drop(reply.send(saved.clone())));
        !is_closed
    }

    fn save(
        &mut self,
        submissions: Vec<(Arc<SubmissionRecord>, Report)>,
        mut statements: Statements,
        entries: &Entries,
    ) -> Saved {
        let facts = statements.facts.take();
        self.expired.extend(&entries.withdrawn);
        // A final record replaces a request, so it comes later.
        let ended = self.unsaved.iter().chain(submissions.iter().map(|(record, _)| record));
        let records = entries.added.iter().chain(ended);
        let saved =
            self.commit(facts.clone(), &statements.changes, &Vec::from_iter(records.cloned()));
        self.has_failed = saved.is_err();
        match &saved {
            Ok(()) => {
                facts.into_iter().for_each(|facts| self.sources.facts.publish(facts));
                self.journal.committed(entries);
            }
            Err(error) => {
                tracing::error!(%error, "cannot write the data folder");
                // What a cluster's log has accepted stands.
                if self.sources.mirror.is_none() {
                    // Later statements were built on these, and go with them.
                    let later = || std::mem::take(&mut self.inbox.requests.lock().statements);
                    statements.replies.extend(self.sources.facts.roll_back(later).replies);
                }
            }
        }
        for reply in statements.replies {
            reply.send(saved.clone()).ok();
        }
        for (mut record, report) in submissions {
            if let Err(error) = &saved {
                record = failed(record, error);
                self.unsaved.push(Arc::clone(&record));
            }
            self.journal.ended(record.id.sequence);
            self.remember(Arc::clone(&record));
            report(record);
        }
        saved
    }

    fn commit(
        &mut self,
        facts: Option<Arc<Graph>>,
        changes: &[Changes],
        records: &[Arc<SubmissionRecord>],
    ) -> Saved {
        let _span =
            tracing::debug_span!("commit", submissions = records.len(), statements = changes.len())
                .entered();
        let Sources { ledger, counters, history, mirror, .. } = &self.sources;
        let is_due = self.recency_saved.is_none_or(|saved| saved.elapsed() >= RECENCY_INTERVAL);
        let recency = (is_due || self.rewrite.is_some()).then(|| {
            self.recency_saved = Some(Instant::now());
            ledger.take_unsaved_recency()
        });
        // Taken after the requests, so it has every result that they mention.
        let (cut, unsaved) =
            mirror.as_ref().map(|it| it.cut_to_save(ledger, &self.sources.facts)).unzip();
        let results = cut.as_ref().map_or_else(|| ledger.snapshot(), |it| Arc::clone(&it.results));
        let facts = facts.or_else(|| Some(Arc::clone(&cut.as_ref()?.facts)));
        // Taken after the results, so no submission stays that mentions what they have lost.
        self.expired.extend(history.take_removed());
        let commit = Commit {
            results: &results.results,
            recency: recency.as_ref(),
            facts: &facts.unwrap_or_else(|| self.sources.facts.snapshot()),
            fact_changes: unsaved.as_ref().map_or(changes, |it| it.changes()),
            replaces_facts: unsaved.as_ref().is_some_and(|it| it.is_everything),
            membership: cut.as_ref().map(|it| &it.membership),
            submissions: records,
            expired: &self.expired,
            next_sequence: counters.next_sequence(),
            next_task_id: counters.next_task_id(),
        };
        match self.rewrite.take() {
            Some(rewrite) => self.store.commit_to(rewrite, &commit)?,
            None => self.store.commit(&commit)?,
        }
        self.saved_results = results.extent();
        self.saved_position = cut.map_or(0, |it| it.position);
        self.unsaved.clear();
        self.expired.clear();
        Ok(())
    }

    fn remember(&mut self, record: Arc<SubmissionRecord>) {
        self.sources.history.add(record, |sequence| {
            self.unsaved.retain(|record| record.id.sequence != sequence);
            self.expired.push(sequence);
        });
    }
}
