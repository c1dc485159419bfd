//! The thread that keeps a budget.

use std::{
    sync::{Arc, Weak, mpsc},
    thread,
    time::{Duration, Instant},
};

use cypherflow_store::Extent;
use parking_lot::Mutex;

use super::{Collection, collect::collect, io_error, tally::record_bytes};
use crate::{Engine, Error, engine::Shared};

/// How often the size is looked at, at most.
const INTERVAL: Duration = Duration::from_millis(250);
/// After looking, the thread rests this many times as long as that took.
const REST: u32 = 20;
/// How long it waits after a collection that failed or could not meet the budget, unless much is added.
const PATIENCE: Duration = Duration::from_secs(10);

/// The thread stops when the sender is dropped.
#[derive(Default)]
pub(super) struct Keeper(Mutex<Option<mpsc::Sender<()>>>);

impl Keeper {
    pub fn stop(&self) {
        self.0.lock().take();
    }
}

impl Engine {
    /// From now on, [collects](Self::collect) in the background whenever results, history and stored
    /// files take more than `bytes`, down to two thirds of that or less. It replaces an earlier budget.
    pub fn keep_within(&self, bytes: u64) -> Result<(), Error> {
        let ((sender, stopped), shared) = (mpsc::channel(), Arc::downgrade(self.shared()));
        *self.shared().upkeep.keeper.0.lock() = Some(sender);
        let thread = thread::Builder::new().name("cypherflow-budget".into());
        thread.spawn(move || keep(&shared, bytes, &stopped)).map(drop).map_err(io_error)
    }
}

fn keep(shared: &Weak<Shared>, budget: u64, stopped: &mpsc::Receiver<()>) {
    let collection =
        Collection { is_routine: true, ..Collection::new().budget(budget - budget / 4) };
    let (mut meter, mut rest, mut stuck) = (Meter::default(), INTERVAL, None);
    while stopped.recv_timeout(rest) == Err(mpsc::RecvTimeoutError::Timeout)
        && let Some(shared) = shared.upgrade()
    {
        let began = Instant::now();
        let bytes = meter.read(&shared);
        rest = INTERVAL.max(REST * began.elapsed());
        let is_futile =
            |&(at, until): &(u64, Instant)| bytes <= at.saturating_add(budget / 4) && began < until;
        if bytes <= budget - budget / 10 || stuck.as_ref().is_some_and(is_futile) {
            continue;
        }
        let left = collect(&shared, &collection).map(|collected| collected.after.bytes);
        let left = left
            .inspect_err(|error| tracing::error!(%error, "cannot keep the budget"))
            .unwrap_or(bytes);
        stuck = (left > budget - budget / 4)
            .then(|| (left, Instant::now() + PATIENCE.max(REST * began.elapsed())));
    }
}

/// Adds up the results as they come.
#[derive(Default)]
struct Meter {
    /// It changes with each collection that removes results.
    sweep: u64,
    extent: Extent,
    bytes: u64,
}

impl Meter {
    fn read(&mut self, shared: &Shared) -> u64 {
        let snapshot = shared.ledger.snapshot();
        if self.sweep != snapshot.sweeps {
            *self = Self { sweep: snapshot.sweeps, ..Self::default() };
        }
        self.bytes +=
            snapshot.results.bytes_since(std::mem::replace(&mut self.extent, snapshot.extent()));
        let history = shared.history.records().into_iter().map(|record| record_bytes(&record));
        let files =
            shared.files.blobs().list().unwrap_or_default().into_iter().map(|blob| blob.size);
        self.bytes + history.chain(files).sum::<u64>()
    }
}
