//! An engine's side of the work: it issues tickets, grants jobs and takes back those that fall silent.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use async_nats::{Message, Subscriber, connection::State};
use bytes::Bytes;
use cypherflow::{ArcStr, cluster::Profile};
use futures_util::StreamExt;
use tokio::{
    sync::mpsc,
    task::JoinSet,
    time::{MissedTickBehavior, interval, sleep},
};

use super::{
    BEATS,
    executor::lack_of_workers,
    parcel::Parcels,
    queue::{LULL, Queue, Waiting},
    tickets::Tickets,
    wire::{self, Grant, JobId, Report, Request},
};
use crate::{Error, link::Link, members::Members};

/// How often waits and leases are looked at.
const TICK: Duration = Duration::from_millis(100);

pub(super) enum Event {
    Call(Arc<Profile>, Waiting),
    /// Some call is no longer awaited.
    Cancelled,
}

/// What has become of a ticket, by its task's digest and its number.
enum News {
    Stored(String, u64, u64),
    Lost(String, u64),
    None,
}

struct Job {
    task: Arc<Profile>,
    /// `None` for each that has been answered or handed back.
    calls: Vec<Option<Waiting>>,
    worker: ArcStr,
    lease: Duration,
    /// Counted in ticks, so that an engine that was paused or cut off blames no worker.
    silence: Duration,
    is_alone: bool,
}

impl Job {
    fn is_wanted(&self) -> bool {
        self.calls.iter().flatten().any(|call| !call.answer.is_closed())
    }
}

pub(super) struct Dispatcher {
    link: Link,
    members: Arc<Members>,
    parcels: Arc<Parcels>,
    tickets: Arc<Tickets>,
    max_payload: usize,
    /// By digest.
    queues: HashMap<String, Queue>,
    jobs: HashMap<JobId, Job>,
    next_ticket: u64,
    news: JoinSet<News>,
}

impl Dispatcher {
    pub async fn start(
        link: &Link,
        members: &Arc<Members>,
        parcels: &Arc<Parcels>,
    ) -> Result<mpsc::UnboundedSender<Event>, Error> {
        let dispatcher = Self {
            link: link.clone(),
            members: Arc::clone(members),
            parcels: Arc::clone(parcels),
            tickets: Tickets::open(link).await?.into(),
            max_payload: link.max_payload(),
            queues: HashMap::new(),
            jobs: HashMap::new(),
            next_ticket: 0,
            news: JoinSet::new(),
        };
        let requests = link.client.subscribe(wire::engine_subject(link, link.member)).await;
        let (sender, events) = mpsc::unbounded_channel();
        link.runtime.spawn(dispatcher.run(events, requests.map_err(Error::cannot("subscribe"))?));
        Ok(sender)
    }

    async fn run(mut self, mut events: mpsc::UnboundedReceiver<Event>, mut requests: Subscriber) {
        let (mut ticks, mut changes) = (interval(TICK), self.members.changes());
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut received = Vec::new();
        loop {
            let is_gathering = self.issue_tickets();
            tokio::select! {
                count = events.recv_many(&mut received, 4096) => match count {
                    0 => return,
                    _ => self.take(&mut received).await,
                },
                Some(request) = requests.next() => self.answer(request).await,
                Some(Ok(news)) = self.news.join_next() => self.note(news),
                Ok(()) = changes.changed() => {
                    let members = self.members.list();
                    for queue in self.queues.values_mut() {
                        queue.note_lack(lack_of_workers(&queue.task, &members));
                    }
                }
                _ = ticks.tick() => self.tick(),
                () = sleep(LULL), if is_gathering => {}
            }
        }
    }

    fn queue(&mut self, task: &Arc<Profile>) -> &mut Queue {
        if !self.queues.contains_key(&task.digest) {
            let mut queue = Queue::new(Arc::clone(task));
            queue.note_lack(lack_of_workers(task, &self.members.list()));
            self.queues.insert(task.digest.clone(), queue);
        }
        self.queues.get_mut(&task.digest).expect("it has just been made")
    }

    async fn take(&mut self, events: &mut Vec<Event>) {
        let mut has_cancelled = false;
        for event in events.drain(..) {
            match event {
                Event::Call(task, call) => {
                    let queue = self.queue(&task);
                    // Its limits may have changed, which its digest does not cover.
                    queue.task = task;
                    queue.push(call);
                }
                Event::Cancelled => has_cancelled = true,
            }
        }
        if has_cancelled {
            for (id, _) in self.jobs.extract_if(|_, job| !job.is_wanted()) {
                let (subject, number) = (wire::worker_subject(&self.link, id.worker), id.number);
                _ = self.link.client.publish(subject, number.to_le_bytes().to_vec().into()).await;
            }
        }
    }

    /// Returns whether a batch is being held back.
    fn issue_tickets(&mut self) -> bool {
        let mut holds_back = false;
        for queue in self.queues.values_mut().filter(|queue| !queue.is_empty()) {
            let is_gathering = queue.is_gathering();
            holds_back |= is_gathering;
            for _ in 0..queue.shortfall(is_gathering) {
                self.next_ticket += 1;
                let (tickets, task) = (Arc::clone(&self.tickets), Arc::clone(&queue.task));
                let number = self.next_ticket;
                queue.tickets.insert(number, None);
                self.news.spawn(async move {
                    let Some(place) = tickets.issue(&task, number).await else {
                        sleep(TICK).await;
                        return News::Lost(task.digest.clone(), number);
                    };
                    News::Stored(task.digest.clone(), number, place)
                });
            }
        }
        holds_back
    }

    fn note(&mut self, news: News) {
        let (News::Stored(digest, number, _) | News::Lost(digest, number)) = &news else { return };
        let Some(Queue { tickets, .. }) = self.queues.get_mut(digest) else { return };
        match news {
            News::Stored(.., place) => {
                _ = tickets.entry(*number).and_modify(|it| *it = Some(place))
            }
            _ => _ = tickets.remove(number),
        }
    }

    async fn answer(&mut self, Message { payload, reply, .. }: Message) {
        let answer = match Request::decode(&payload) {
            Ok((id, Request::Ask { digest, ticket, name, lease })) => {
                self.grant(id, &digest, ticket, name, lease).encode()
            }
            Ok((id, Request::Report(report))) => vec![u8::from(self.hear(id, report))].into(),
            Err(cause) => return tracing::warn!(%cause, "a worker's message is unreadable"),
        };
        if let Some(reply) = reply {
            _ = self.link.client.publish(reply, answer).await;
        }
    }

    fn grant(
        &mut self,
        id: JobId,
        digest: &str,
        ticket: u64,
        worker: ArcStr,
        lease: Duration,
    ) -> Grant {
        let Some(queue) = self.queues.get_mut(digest) else { return Grant::default() };
        queue.tickets.remove(&ticket);
        queue.last_sign = Instant::now();
        let calls = queue.next_job(self.max_payload);
        let grant = Grant {
            calls: calls.iter().map(|it| Bytes::clone(&it.call)).collect(),
            needs_isolation: calls.iter().any(Waiting::is_suspect),
        };
        if !calls.is_empty() {
            let (task, calls) = (Arc::clone(&queue.task), calls.into_iter().map(Some).collect());
            let job = Job { task, calls, worker, lease, silence: Duration::ZERO, is_alone: false };
            self.jobs.insert(id, job);
        }
        grant
    }

    /// Returns whether the job is still wanted.
    fn hear(&mut self, id: JobId, Report { replies, held, time_each, is_alone }: Report) -> bool {
        let Some(mut job) = self.jobs.remove(&id) else {
            replies.into_iter().for_each(|(_, reply)| drop(self.parcels.own(reply)));
            return false;
        };
        (job.silence, job.is_alone) = (Duration::ZERO, job.is_alone || is_alone);
        for (at, reply) in replies {
            if let Some(call) = job.calls.get_mut(at).and_then(Option::take) {
                _ = call.answer.send(Ok((self.parcels.own(reply), job.worker.clone())));
            }
        }
        let queue = self.queue(&job.task);
        if !time_each.is_zero() {
            queue.observe(time_each);
        }
        let dropped = job.calls.iter_mut().enumerate().filter(|(at, _)| !held.contains(at));
        dropped.rev().filter_map(|(_, call)| call.take()).for_each(|call| queue.take_back(call));
        let is_wanted = job.is_wanted();
        self.jobs.extend(is_wanted.then_some((id, job)));
        is_wanted
    }

    fn tick(&mut self) {
        let (lease, wait) = (self.link.options.lease, self.link.options.worker_wait);
        self.queues.values_mut().for_each(|queue| queue.sweep(wait));
        if self.link.client.connection_state() != State::Connected {
            return;
        }
        self.jobs.values_mut().for_each(|job| job.silence += TICK);
        let lost = Vec::from_iter(self.jobs.extract_if(|_, job| job.silence > job.lease + TICK));
        lost.into_iter().for_each(|(_, job)| self.take_back(job));

        let is_stuck =
            |queue: &&mut Queue| !queue.is_empty() && queue.last_sign.elapsed() > lease * 2 / BEATS;
        for queue in self.queues.values_mut().filter(is_stuck) {
            queue.last_sign = Instant::now();
            for (&number, place) in &queue.tickets {
                let Some(place) = *place else { continue };
                let (tickets, digest) = (Arc::clone(&self.tickets), queue.task.digest.clone());
                self.news.spawn(async move {
                    let is_lost = tickets.is_missing(place).await;
                    if is_lost { News::Lost(digest, number) } else { News::None }
                });
            }
        }
    }

    fn take_back(&mut self, Job { task, calls, worker, is_alone, .. }: Job) {
        tracing::warn!(task = task.name, %worker, "a worker has fallen silent in a job");
        for mut call in calls.into_iter().flatten().rev() {
            call.losses += 1;
            if is_alone {
                _ = call.answer.send(Err(format!(
                    "{} workers were lost while computing it; the last, {worker}, ran nothing else",
                    call.losses
                )));
            } else {
                self.queue(&task).take_back(call);
            }
        }
    }
}
