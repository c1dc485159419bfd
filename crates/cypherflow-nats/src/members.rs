//! Who is in the cluster, by heartbeats on core NATS, which go on while JetStream elects a leader.
//!
//! Silence is counted in this member's own heartbeats coming back, and not by the clock. So one that is
//! cut off or paused takes nobody else for dead.

use std::{
    collections::BTreeMap,
    sync::{Arc, mpsc},
    time::Duration,
};

use async_nats::Subscriber;
use futures_util::StreamExt;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::{
    sync::{Notify, watch},
    time::{Instant, MissedTickBehavior},
};

use crate::{Error, link::Link};

/// How many heartbeats go into a lease.
const BEATS: u32 = 8;

/// An engine, a worker, or a process that is both.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Member {
    /// Differs for each start.
    pub id: u64,
    /// What people call it.
    pub name: String,
    /// Whether it takes submissions.
    pub is_engine: bool,
    /// The tasks that it computes.
    pub offers: Vec<Offer>,
    /// How many calls it is computing.
    pub busy: usize,
    /// How many it has room for.
    pub capacity: usize,
}

/// A task that a worker computes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Offer {
    /// Its name.
    pub task: String,
    /// Its version.
    pub version: String,
    /// The hash of its name, version, config and patterns, in hexadecimal.
    pub digest: String,
}

#[derive(Serialize, Deserialize)]
enum Beat {
    Alive { member: Member, lease: Duration, is_new: bool },
    Leaving(u64),
}

pub(crate) struct Members {
    link: Link,
    state: Mutex<State>,
    /// Asks for a heartbeat ahead of time.
    hurry: Notify,
    changes: watch::Sender<()>,
}

#[derive(Default)]
struct State {
    own: Member,
    /// Each with the end of its lease, in the time of `listened`.
    others: BTreeMap<u64, (Member, Duration)>,
    /// For how long this member has been able to hear others.
    listened: Duration,
    /// The longest lease of any member so far.
    longest_lease: Duration,
}

impl Members {
    pub async fn join(link: &Link) -> Result<Arc<Self>, Error> {
        let (id, lease) = (link.member, link.options.lease);
        let name = link.options.name.clone().unwrap_or_else(|| format!("{id:016x}"));
        let own = Member { id, name, ..Member::default() };
        let members = Arc::new(Self {
            link: link.clone(),
            state: State { own, longest_lease: lease, ..State::default() }.into(),
            hurry: Notify::new(),
            changes: watch::Sender::new(()),
        });
        let beats = link.client.subscribe(link.subject("members")).await;
        tokio::spawn(Arc::clone(&members).listen(beats.map_err(Error::cannot("subscribe"))?));
        tokio::spawn(Arc::clone(&members).beat());
        Ok(members)
    }

    pub fn list(&self) -> Vec<Member> {
        let State { own, others, .. } = &*self.state.lock();
        others.values().map(|it| &it.0).chain([own]).cloned().collect()
    }

    /// Whether it has been silent for its lease. A member that has just joined says so of nobody.
    pub fn is_gone(&self, id: u64) -> bool {
        let state = self.state.lock();
        id != state.own.id
            && !state.others.contains_key(&id)
            && state.listened > state.longest_lease
    }

    /// Changes what this member says of itself. Others hear of it at once, unless only `busy` changed.
    pub fn update(&self, change: impl FnOnce(&mut Member)) {
        let own = &mut self.state.lock().own;
        let before = (own.is_engine, own.offers.len(), own.capacity);
        change(own);
        if before != (own.is_engine, own.offers.len(), own.capacity) {
            self.hurry.notify_one();
            self.changes.send_replace(());
        }
    }

    /// Is marked as changed when a member comes, goes or changes its offers.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// Says that this member goes, and waits a moment for that to be sent.
    pub fn leave(self: &Arc<Self>) {
        let ((sent, wait), this) = (mpsc::channel(), Arc::clone(self));
        self.link.runtime.spawn(async move {
            this.send(&Beat::Leaving(this.link.member)).await;
            sent.send(this.link.client.flush().await).ok();
        });
        wait.recv_timeout(Duration::from_millis(200)).ok();
    }

    async fn send(&self, beat: &Beat) {
        let payload = serde_json::to_vec(beat).unwrap_or_default().into();
        if let Err(error) = self.link.client.publish(self.link.subject("members"), payload).await {
            tracing::warn!(%error, "cannot send a heartbeat");
        }
    }

    async fn beat(self: Arc<Self>) {
        let (lease, mut is_new) = (self.link.options.lease, true);
        let mut ticks = tokio::time::interval(lease / BEATS);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                _ = ticks.tick() => {}
                () = self.hurry.notified() => {}
            }
            let member = self.state.lock().own.clone();
            self.send(&Beat::Alive { member, lease, is_new: std::mem::take(&mut is_new) }).await;
        }
    }

    async fn listen(self: Arc<Self>, mut beats: Subscriber) {
        let mut last_echo = Instant::now();
        while let Some(message) = beats.next().await {
            let Ok(beat) = serde_json::from_slice(&message.payload) else { continue };
            let State { others, listened, longest_lease, .. } = &mut *self.state.lock();
            let has_changed = match beat {
                Beat::Alive { member, lease, .. } if member.id == self.link.member => {
                    let since = std::mem::replace(&mut last_echo, Instant::now()).elapsed();
                    *listened += since.min(lease / BEATS);
                    others.extract_if(.., |_, (_, end)| end < listened).count() > 0
                }
                Beat::Alive { member, lease, is_new } => {
                    if is_new {
                        self.hurry.notify_one();
                    }
                    *longest_lease = lease.max(*longest_lease);
                    let before = others.insert(member.id, (member.clone(), *listened + lease));
                    before
                        .is_none_or(|(before, _)| Member { busy: member.busy, ..before } != member)
                }
                Beat::Leaving(id) => others.remove(&id).is_some(),
            };
            if has_changed {
                self.changes.send_replace(());
            }
        }
    }
}
