//! Pulling one task's tickets, as many as the worker has room for.

use std::{sync::Arc, time::Duration};

use async_nats::{Message, StatusCode, Subject, Subscriber, jetstream::AckKind};
use cypherflow::cluster::Offer;
use futures_util::{FutureExt, StreamExt};
use tokio::{
    sync::{OwnedRwLockReadGuard, OwnedSemaphorePermit, Semaphore, watch},
    time::{Instant, sleep, timeout, timeout_at},
};

use super::{
    BEATS,
    job::Job,
    pace::Pace,
    tickets::Ticket,
    worker::{Phase, Shop, reached},
};
use crate::Error;

/// How long a request for tickets stands. One that a leader had when it died is lost for so long.
const PULL_TIME: Duration = Duration::from_secs(2);
/// Tasks pull side by side for slots that they share. A ticket that finds none free in this time is
/// left to other workers.
const TURN_WAIT: Duration = Duration::from_millis(10);
const RETRY: Duration = Duration::from_millis(200);

/// One task of a worker.
pub(super) struct Desk {
    pub shop: Arc<Shop>,
    pub offer: Offer,
    pub pace: Option<Pace>,
    pub capacity: usize,
    slots: Arc<Semaphore>,
    inbox: String,
}

/// The right to run one job.
pub(super) struct Room {
    _slots: [OwnedSemaphorePermit; 2],
    pub floor: Option<OwnedRwLockReadGuard<()>>,
}

impl Desk {
    /// `slots` takes the place of the task's default.
    pub async fn open(
        shop: &Arc<Shop>,
        offer: Offer,
        slots: Option<usize>,
    ) -> Result<(Arc<Self>, Subscriber), Error> {
        let (link, task) = (&shop.link, &offer.profile);
        shop.tickets.offer(task).await?;
        let (pace, inbox) = (Pace::of(task, link).await?, link.client.new_inbox());
        let pulled = link.client.subscribe(format!("{inbox}.*")).await;
        let capacity = slots.map_or(offer.slots, |all| all.min(task.slots.unwrap_or(all)));
        let slots = Semaphore::new(capacity.min(Semaphore::MAX_PERMITS)).into();
        let desk = Self { shop: Arc::clone(shop), offer, pace, capacity, slots, inbox };
        Ok((desk.into(), pulled.map_err(Error::cannot("subscribe"))?))
    }

    pub async fn pull(self: Arc<Self>, mut pulled: Subscriber, phase: watch::Receiver<Phase>) {
        let (mut stop, subject) =
            (phase.clone(), self.shop.tickets.pull_subject(&self.offer.profile));
        let pulling = async {
            for round in 0_u64.. {
                self.round(&subject, round, &mut pulled, &phase).await;
            }
        };
        tokio::select! {
            biased;
            () = reached(&mut stop, Phase::Finishing) => {}
            () = pulling => {}
        }
        // Tickets that are on their way would otherwise come again only after a lease.
        _ = pulled.drain().await;
        while let Ok(Some(message)) = timeout(RETRY, pulled.next()).await {
            self.settle(message.reply, AckKind::Nak(None)).await;
        }
    }

    /// Asks for as many tickets as there are free slots, and takes them as they come.
    async fn round(
        self: &Arc<Self>,
        subject: &Subject,
        round: u64,
        pulled: &mut Subscriber,
        phase: &watch::Receiver<Phase>,
    ) {
        let Shop { link, slots, tickets, .. } = &*self.shop;
        drop(self.room().await);
        if self.offer.objection().is_some() {
            return sleep(link.options.lease / BEATS).await;
        }
        let mut wanted =
            self.slots.available_permits().min(slots.available_permits()).clamp(1, 256);
        let request = format!(r#"{{"batch":{wanted},"expires":{}}}"#, PULL_TIME.as_nanos());
        let inbox = Subject::from(format!("{}.{round}", self.inbox));
        _ = link.client.publish_with_reply(subject.clone(), inbox.clone(), request.into()).await;

        let deadline = Instant::now() + PULL_TIME + RETRY;
        while wanted > 0 {
            match timeout_at(deadline, pulled.next()).await {
                Ok(Some(message)) if message.status.is_none() => {
                    wanted -= 1;
                    self.take(message, phase).await;
                }
                Ok(Some(message)) if message.subject != inbox => {}
                Ok(Some(message)) if message.status == Some(StatusCode::TIMEOUT) => return,
                // Its consumer may be electing a leader, or may be gone.
                _ => {
                    sleep(RETRY).await;
                    _ = timeout(PULL_TIME, tickets.offer(&self.offer.profile)).await;
                    return;
                }
            }
        }
    }

    async fn room(&self) -> Option<Room> {
        let own = Arc::clone(&self.slots).acquire_owned().await.ok()?;
        let shared = Arc::clone(&self.shop.slots).acquire_owned().await.ok()?;
        let floor = Some(Arc::clone(&self.shop.floor).read_owned().await);
        Some(Room { _slots: [own, shared], floor })
    }

    async fn take(self: &Arc<Self>, message: Message, phase: &watch::Receiver<Phase>) {
        let ticket = Ticket::decode(&message.payload);
        let Some(ticket) = ticket.filter(|it| !self.shop.members.is_gone(it.engine)) else {
            return self.settle(message.reply, AckKind::Ack).await;
        };
        // Taken at once if it can be, so that the next round counts it.
        let room = self.room().now_or_never().flatten();
        let (desk, phase) = (Arc::clone(self), phase.clone());
        tokio::spawn(async move {
            let room = match room {
                None => timeout(TURN_WAIT, desk.room()).await.ok().flatten(),
                room => room,
            };
            let is_working = *phase.borrow() == Phase::Working;
            match room.filter(|_| is_working && desk.offer.objection().is_none()) {
                Some(room) => Job::run(desk, ticket, message.reply, room, phase).await,
                None => desk.settle(message.reply, AckKind::Nak(None)).await,
            }
        });
    }

    /// Tells the stream about a ticket, at the subject that came with it.
    pub async fn settle(&self, receipt: Option<Subject>, kind: AckKind) {
        if let Some(receipt) = receipt {
            _ = self.shop.link.client.publish(receipt, kind.into()).await;
        }
    }
}
