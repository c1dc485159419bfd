//! One job on a worker: asking for its calls, computing them and reporting on them.

use std::{
    ops::Range,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use async_nats::{RequestErrorKind, Subject, connection::State, jetstream::AckKind};
use bytes::Bytes;
use cypherflow::{
    Files,
    cluster::{Call, Reply},
};
use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, oneshot, watch},
    task::block_in_place,
    time::{sleep, sleep_until, timeout},
};

use super::{
    BEATS,
    files::transfer,
    pull::{Desk, Room},
    tickets::Ticket,
    wire::{self, FRAMING, Grant, JobId, Report, Request},
    worker::{Phase, reached},
};

/// Calls that were taken for quick, and have not started after this long, are handed back.
const PATIENCE: Duration = Duration::from_millis(40);

pub(super) struct Job {
    desk: Arc<Desk>,
    id: JobId,
    engine: Subject,
    sheet: Mutex<Sheet>,
    /// Its work has ended.
    done: Notify,
    /// Its work is to end.
    halt: Notify,
}

#[derive(Default)]
struct Sheet {
    /// Those that have not been reported.
    replies: Vec<(usize, Bytes)>,
    /// The calls that are left, of which the first is being computed.
    held: Range<usize>,
    began: Option<Instant>,
    time_each: Duration,
}

impl Job {
    pub async fn run(
        desk: Arc<Desk>,
        ticket: Ticket,
        receipt: Option<Subject>,
        room: Room,
        phase: watch::Receiver<Phase>,
    ) {
        let shop = Arc::clone(&desk.shop);
        let id = JobId { worker: shop.link.member, number: shop.next_job.fetch_add(1, Relaxed) };
        let engine = wire::engine_subject(&shop.link, ticket.engine);
        let (sheet, done, halt) = Default::default();
        let job = Arc::new(Self { desk, id, engine, sheet, done, halt });
        let (wanted, unwanted) = oneshot::channel();
        shop.jobs.lock().insert(id.number, wanted);

        let grant = job.ask(ticket.number).await.unwrap_or_default();
        let count = grant.calls.len();
        job.sheet.lock().held = 0..count;
        let work = async {
            if count > 0 {
                shop.members.update(|own| own.busy += 1);
                tokio::select! {
                    () = job.work(grant, room) => {}
                    () = job.hold(&receipt) => {}
                }
                shop.members.update(|own| own.busy -= 1);
            }
            job.desk.settle(receipt, AckKind::Ack).await;
            job.done.notify_one();
        };
        let talk = async move |job: &Self, mut phase| {
            if count > 0 {
                tokio::select! {
                    () = job.talk(count) => {}
                    _ = unwanted => {}
                    () = reached(&mut phase, Phase::Dropped) => job.hand_back().await,
                }
                job.sheet.lock().held.end = 0;
                job.halt.notify_one();
            }
        };
        tokio::join!(work, talk(&job, phase));
        shop.jobs.lock().remove(&id.number);
        let unsent = std::mem::take(&mut job.sheet.lock().replies);
        unsent.into_iter().for_each(|(_, reply)| drop(shop.parcels.own(reply)));
    }

    async fn request(&self, payload: Bytes, wait: Duration) -> Result<Bytes, RequestErrorKind> {
        let request = async_nats::Request::new().payload(payload).timeout(None);
        let sent = self.desk.shop.link.client.send_request(self.engine.clone(), request);
        let answer = timeout(wait, sent).await.or(Err(RequestErrorKind::TimedOut))?;
        answer.map(|message| message.payload).map_err(|error| error.kind())
    }

    async fn ask(&self, ticket: u64) -> Option<Grant> {
        let (shop, digest) = (&self.desk.shop, self.desk.offer.profile.digest.clone());
        let lease = shop.link.options.lease;
        let ask = Request::Ask { digest, ticket, name: shop.name.clone(), lease };
        let answer = self.request(ask.encode(self.id), lease - lease / BEATS).await;
        if answer == Err(RequestErrorKind::TimedOut) {
            // The engine may yet grant it.
            self.hand_back().await;
        }
        Grant::decode(&answer.ok()?).ok()
    }

    /// Keeps the ticket from going to another worker.
    async fn hold(&self, receipt: &Option<Subject>) {
        loop {
            sleep(self.desk.shop.link.options.lease / BEATS).await;
            self.desk.settle(receipt.clone(), AckKind::Progress).await;
        }
    }

    /// Returns once nothing of the job is running, which for a closure may be long after a halt.
    async fn work(self: &Arc<Self>, Grant { calls, needs_isolation }: Grant, mut room: Room) {
        let (Desk { shop, offer, pace, .. }, job) = (&*self.desk, Arc::clone(self));
        let turn = async {
            let mut floor = None;
            if needs_isolation {
                room.floor = None;
                floor = Some(shop.floor.write().await);
            }
            if let Some(pace) = pace {
                pace.start().await;
            }
            let report = Report { held: 0..calls.len(), is_alone: true, ..Report::default() };
            (!needs_isolation || self.send(report).await).then_some(floor)
        };
        let _floor = tokio::select! {
            Some(floor) = turn => floor,
            () = self.halt.notified() => return,
        };
        let computing = async move {
            tokio::select! {
                biased;
                () = job.halt.notified() => {}
                () = job.compute(&calls) => {}
            }
        };
        let runtime = shop.runtime.clone();
        _ = match offer.holds_thread {
            true => shop.runtime.spawn_blocking(move || runtime.block_on(computing)).await,
            false => shop.runtime.spawn(computing).await,
        };
    }

    async fn compute(&self, calls: &[Bytes]) {
        if self.desk.offer.profile.batch.is_some() {
            let calls = join_all(calls.iter().map(|call| self.prepare(call))).await;
            let replies = join_all(calls.into_iter().map(|call| self.attempt(call))).await;
            let sheet = &mut *self.sheet.lock();
            (sheet.replies, sheet.held) = (replies.into_iter().enumerate().collect(), 0..0);
            return;
        }
        let began = *self.sheet.lock().began.insert(Instant::now());
        for (at, call) in calls.iter().enumerate() {
            if !self.sheet.lock().held.contains(&at) {
                return;
            }
            let reply = self.attempt(self.prepare(call).await).await;
            let sheet = &mut *self.sheet.lock();
            sheet.replies.push((at, reply));
            (sheet.held.start, sheet.time_each) = (at + 1, began.elapsed() / (at as u32 + 1));
        }
    }

    /// Gives a packed reply.
    async fn attempt(&self, call: Result<Call, String>) -> Bytes {
        let parcels = &self.desk.shop.parcels;
        let mut reply = self.reply_to(call).await.unwrap_or_else(Reply::failure);
        loop {
            match parcels.pack(reply.encode()).await {
                Ok(packed) => return packed,
                Err(error) => reply = Reply::failure(format!("its result is not sent: {error}")),
            }
        }
    }

    /// Unpacks a call, and gets its files.
    async fn prepare(&self, call: &Bytes) -> Result<Call, String> {
        let Desk { shop, offer, .. } = &*self.desk;
        let call = shop.parcels.unpack(call).await.map_err(|error| error.to_string())?;
        let call = offer.read(&call).map_err(|why| format!("its inputs are unreadable: {why}"))?;
        transfer(Files::fetch, call.store(), call.files()).await.map(|()| call)
    }

    async fn reply_to(&self, call: Result<Call, String>) -> Result<Reply, String> {
        let (call, offer) = (call?, &self.desk.offer);
        let store = call.store().clone();
        let _hold = (!call.files().is_empty()).then(|| store.hold());
        let computing = match offer.holds_thread {
            // Outside `block_on`, so that a closure may itself block on the runtime.
            true => block_in_place(|| offer.compute(call)),
            false => offer.compute(call),
        };
        let reply = computing.await;
        // They were shared as they were written, but that may be longer ago than their grace.
        transfer(Files::share, &store, reply.files()).await.map(|()| reply)
    }

    /// Reports until the job has ended, or its engine does not want it.
    async fn talk(&self, count: usize) {
        let beat = self.desk.shop.link.options.lease / BEATS;
        let is_series = count > 1 && self.desk.offer.profile.batch.is_none();
        let mut wait = if is_series { PATIENCE.min(beat) } else { beat };
        loop {
            let is_done = timeout(wait, self.done.notified()).await.is_ok();
            let mut report = {
                let Sheet { replies, held, began, time_each } = &mut *self.sheet.lock();
                if is_done {
                    held.end = 0;
                } else if let Some(began) = began {
                    held.end = held.end.min(held.start + 1);
                    *time_each = began.elapsed() / (held.start as u32 + 1);
                }
                let (replies, held) = (std::mem::take(replies), held.clone());
                Report { replies, held, time_each: *time_each, is_alone: false }
            };
            while let Some(part) = split_off(&mut report.replies, self.desk.shop.max_payload) {
                if !self.send(Report { replies: part, held: 0..count, ..Report::default() }).await {
                    return;
                }
            }
            let has_started = !report.time_each.is_zero();
            if !self.send(report).await || is_done {
                return;
            }
            wait = if has_started { beat } else { wait };
        }
    }

    /// Returns whether the engine wants the job. One that does not answer for a lease does not.
    async fn send(&self, report: Report) -> bool {
        let (link, payload) = (&self.desk.shop.link, Request::Report(report).encode(self.id));
        let (beat, mut misses) = (link.options.lease / BEATS, 0);
        while misses < BEATS {
            let next = tokio::time::Instant::now() + beat;
            if let Ok(answer) = self.request(payload.clone(), beat).await {
                return *answer == [1];
            }
            misses += u32::from(link.client.connection_state() == State::Connected);
            sleep_until(next).await;
        }
        false
    }

    async fn hand_back(&self) {
        let payload = Request::Report(Report::default()).encode(self.id);
        _ = self.desk.shop.link.client.publish(self.engine.clone(), payload).await;
    }
}

/// Takes as many replies as fit in `room` bytes, unless all do.
fn split_off(replies: &mut Vec<(usize, Bytes)>, room: usize) -> Option<Vec<(usize, Bytes)>> {
    let mut bytes = 0;
    let overflows = |(at, (_, reply)): (usize, &(usize, Bytes))| {
        bytes += reply.len() + FRAMING;
        at > 0 && bytes > room
    };
    let end = replies.iter().enumerate().position(overflows)?;
    Some(replies.drain(..end).collect())
}
