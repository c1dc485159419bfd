//! The calls of one task that wait in an engine, and the tickets that it has out for them.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use cypherflow::{ArcStr, cluster::Profile};
use tokio::sync::oneshot;

use super::{parcel::Parcel, wire::FRAMING};

/// The most tickets that an engine has in the stream for one task. Each that is used is replaced.
const WINDOW: usize = 32;
/// A job of quick calls should take about this long, and has at most so many.
const JOB_TIME: Duration = Duration::from_millis(4);
const JOB_CALLS: usize = 1024;
/// A batch that is not full leaves once nothing has joined it for this long, or after `GATHERING`.
pub(super) const LULL: Duration = Duration::from_millis(2);
const GATHERING: Duration = Duration::from_millis(50);
/// A call that has been on so many lost workers runs alone, so that another loss is its own doing.
const SUSPECT: u32 = 2;

/// A packed reply and the name of its worker, or why there is none.
pub(super) type Answer = Result<(Parcel, ArcStr), String>;

pub(super) struct Waiting {
    pub call: Bytes,
    pub answer: oneshot::Sender<Answer>,
    /// How many workers were lost while they had it.
    pub losses: u32,
    since: Instant,
}

impl Waiting {
    pub fn new(call: Bytes, answer: oneshot::Sender<Answer>) -> Self {
        Self { call, answer, losses: 0, since: Instant::now() }
    }

    pub fn is_suspect(&self) -> bool {
        self.losses >= SUSPECT
    }
}

pub(super) struct Queue {
    pub task: Arc<Profile>,
    waiting: VecDeque<Waiting>,
    /// By number, each with its place in the stream once that is known.
    pub tickets: BTreeMap<u64, Option<u64>>,
    /// When a ticket was last used, or seen to be in the stream.
    pub last_sign: Instant,
    /// Why no worker will take its calls, and since when.
    pub lack: Option<(String, Instant)>,
    /// Whether that has been logged.
    has_warned: bool,
    /// A task counts as slow until it has been seen to be quick.
    time_each: Option<Duration>,
}

impl Queue {
    pub fn new(task: Arc<Profile>) -> Self {
        let (waiting, tickets, last_sign) = (VecDeque::new(), BTreeMap::new(), Instant::now());
        Self { task, waiting, tickets, last_sign, lack: None, has_warned: false, time_each: None }
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub fn push(&mut self, call: Waiting) {
        self.waiting.push_back(call);
    }

    /// For a call that a worker had. It goes first.
    pub fn take_back(&mut self, call: Waiting) {
        self.waiting.push_front(call);
    }

    /// A slow call counts at once, and quick ones by degrees.
    pub fn observe(&mut self, time_each: Duration) {
        let known = self.time_each.unwrap_or_default();
        self.time_each = Some(time_each.max((known + time_each) / 2));
    }

    fn job_size(&self) -> usize {
        let quick = self.time_each.filter(|_| self.task.rate.is_none());
        let fit = quick.map_or(1, |each| JOB_TIME.div_duration_f64(each) as usize);
        self.task.batch.unwrap_or(fit.clamp(1, JOB_CALLS))
    }

    /// Whether the last calls should wait for others to fill their batch.
    pub fn is_gathering(&self) -> bool {
        let rest = self.task.batch.map_or(0, |size| self.waiting.len() % size);
        let age = |from_end| self.waiting[self.waiting.len() - from_end].since.elapsed();
        rest > 0 && age(1) < LULL && age(rest) < GATHERING
    }

    /// How many more tickets it needs.
    pub fn shortfall(&self, is_gathering: bool) -> usize {
        let jobs = self.waiting.len().div_ceil(self.job_size()) - usize::from(is_gathering);
        let wanted = if self.lack.is_some() { 0 } else { jobs.min(WINDOW) };
        wanted.saturating_sub(self.tickets.len())
    }

    /// The calls of the next job, as many as fit in `room` bytes. A suspect has a job to itself.
    pub fn next_job(&mut self, mut room: usize) -> Vec<Waiting> {
        let (mut job, size) = (Vec::<Waiting>::new(), self.job_size());
        while let Some(next) = self.waiting.pop_front() {
            if next.answer.is_closed() {
                continue;
            }
            let bytes = next.call.len() + FRAMING;
            let stays = |first: &Waiting| first.is_suspect() || next.is_suspect() || bytes > room;
            if job.len() == size || job.first().is_some_and(stays) {
                self.waiting.push_front(next);
                break;
            }
            room = room.saturating_sub(bytes);
            job.push(next);
        }
        job
    }

    pub fn note_lack(&mut self, lack: Option<String>) {
        let since = self.lack.take().map_or_else(Instant::now, |known| known.1);
        self.lack = lack.map(|why| (why, since));
        self.has_warned &= self.lack.is_some();
    }

    /// Drops cancelled calls, and fails those that have had no worker for as long as `wait`.
    pub fn sweep(&mut self, wait: Duration) {
        while self.waiting.pop_front_if(|call| call.answer.is_closed()).is_some() {}
        if let Some((why, since)) = &self.lack {
            let waited = |call: &Waiting| call.since.max(*since).elapsed();
            // A member that has just joined takes a moment to hear of the others.
            let is_news = self.waiting.front().is_some_and(|it| waited(it).as_millis() > 200);
            if is_news && !std::mem::replace(&mut self.has_warned, true) {
                tracing::warn!("{why}; waiting up to {wait:?} for one");
            }
            while let Some(call) = self.waiting.pop_front_if(|call| waited(call) >= wait) {
                _ = call.answer.send(Err(format!("{why}, after a wait of {wait:?}")));
            }
        }
        if self.waiting.is_empty() {
            (self.waiting, self.has_warned) = (VecDeque::new(), false);
        }
    }
}
