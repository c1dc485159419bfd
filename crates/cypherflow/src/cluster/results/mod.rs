//! Results in a cluster.
//!
//! Safety rests on one rule: the first derivation of a key in the log wins. Claims only save work, so
//! engines may disagree on them, as one does that started after a claim was made. That hangs nobody,
//! since an engine follows each of its claims with an outcome or a release, or else leaves.

mod forgetting;
mod outbox;
mod snapshot;

use std::{
    sync::{Arc, Weak, atomic::Ordering::Relaxed},
    thread,
    time::Duration,
};

use cypherflow_graph::{
    Labels, Symbol,
    encoding::{Decoder, Malformed},
};
use cypherflow_store::{Key, Portable, PortableReader};
use foldhash::{HashMap, HashSet};
pub(crate) use forgetting::Choice;
use parking_lot::{Condvar, Mutex};
pub(crate) use snapshot::{Restorer, Snapshot};

use super::{Replica, WeakEngine, apply::Stamp};
use crate::{
    Error,
    engine::Shared,
    experience::Import,
    run::{Arrival, Tidings},
};

// An entry is a sequence of items, each after one of these tags. They are part of the log's format.
const CLAIM: u8 = 0;
const RELEASE: u8 = 1;
const ABORT: u8 = 2;
const DERIVATION: u8 = 3;
/// One that was forgotten while it was being computed.
const DOOMED_DERIVATION: u8 = 4;
const REVOCATION: u8 = 5;
/// Asks every engine to repeat its claims.
const ROLL_CALL: u8 = 6;
/// Asks every engine to forget some of its work in flight, and then the answer to that.
const DOOM: u8 = 7;
const DOOMED: u8 = 8;
/// Follows the revocations of a `forget`.
const FORGOTTEN: u8 = 9;

/// How often an engine with work in flight makes sure that its log still answers.
const CHECK_INTERVAL: Duration = Duration::from_secs(1);

/// A replica's state for sharing results.
#[derive(Default)]
pub(super) struct Exchange {
    outbox: Mutex<outbox::Outbox>,
    /// Locked before any run's state.
    state: Mutex<State>,
    /// An engine has answered a doom, or has left.
    answered: Condvar,
}

#[derive(Default)]
struct State {
    /// The holder of each key that is claimed.
    claims: HashMap<Key, u64>,
    /// This engine's dooms that wait for answers, by their numbers.
    dooms: HashMap<u64, forgetting::Answers>,
    /// Flights that have lost their outcomes, if they are still open at this engine's next roll call.
    stranded: Vec<(Key, u64)>,
}

impl State {
    fn holders(&self) -> HashSet<u64> {
        self.claims.values().copied().collect()
    }

    /// Returns whether `member` held `key`.
    fn release(&mut self, key: Key, member: u64) -> bool {
        self.claims.get(&key) == Some(&member) && self.claims.remove(&key).is_some()
    }
}

impl WeakEngine {
    /// The engines that have claimed work and not finished it, or have the right to write facts. If one
    /// is dead, whoever waits for it goes on only once it has [left](Self::member_left).
    pub fn claim_holders(&self) -> Vec<u64> {
        let holders = |shared: Arc<Shared>| {
            let replica = shared.replica.as_ref()?;
            let mut holders = replica.results.state.lock().holders();
            holders.extend(replica.mirror.lease.holder());
            Some(holders)
        };
        self.0.upgrade().and_then(holders).into_iter().flatten().collect()
    }
}

/// Prepares an engine to follow its log.
pub(super) fn start(shared: &Arc<Shared>, replica: &Replica) -> Result<(), Error> {
    shared.ledger.is_shared.store(true, Relaxed);
    replica.signal(ROLL_CALL);
    let (engine, thread) = (Arc::downgrade(shared), thread::Builder::new());
    let spawned = thread.name("cypherflow-flights".into()).spawn(move || mind_flights(&engine));
    spawned.map(drop).map_err(|error| Error::Internal(format!("cannot start a thread: {error}")))
}

/// Aborts the tasks that wait for a log that has stopped answering.
fn mind_flights(engine: &Weak<Shared>) -> Option<()> {
    loop {
        thread::sleep(CHECK_INTERVAL);
        let shared = engine.upgrade()?;
        let barrier = shared.flights.has_any().then_some(shared.replica.as_ref()?);
        let barrier = barrier.map(Replica::barrier);
        drop(shared);
        if let Some(Err(error)) = barrier.map(|it| it.wait_blocking()) {
            let shared = engine.upgrade()?;
            Tidings::new(&shared, shared.replica.as_ref()?).give_up(&error.to_string());
        }
    }
}

/// Frees the claims of an engine that has gone.
pub(super) fn left(shared: &Shared, member: u64) {
    let Some(replica) = &shared.replica else { return };
    let (mut tidings, mut state) = (Tidings::new(shared, replica), replica.results.state.lock());
    state.claims.extract_if(|_, holder| *holder == member).for_each(|it| tidings.freed(it.0));
    state.dooms.values_mut().for_each(|answers| answers.add(member, 0));
    replica.results.answered.notify_all();
}

pub(super) fn apply(shared: &Shared, stamp: Stamp, bytes: &[u8]) -> Result<(), Malformed> {
    let Some(replica) = &shared.replica else { return Ok(()) };
    let (mut tidings, mut state) = (Tidings::new(shared, replica), replica.results.state.lock());
    let (from, mut reader) = (&mut Decoder::new(bytes), PortableReader::default());
    let (author, is_own) = (stamp.author, stamp.author == replica.member);
    let mut labels = HashSet::default();
    while !from.is_finished() {
        match from.array()? {
            [CLAIM] => {
                let (key, flight) = (Key(from.array()?), from.count::<u64>()?.checked_sub(1));
                let holder = *state.claims.entry(key).or_insert(author);
                if let Some(id) = flight.filter(|_| is_own) {
                    tidings.claimed(key, id, holder == author);
                }
            }
            [RELEASE] => {
                let key = Key(from.array()?);
                if state.release(key, author) {
                    tidings.freed(key);
                }
            }
            [ABORT] => {
                let key = Key(from.array()?);
                tidings.aborted(key, from.text()?, is_own, state.release(key, author));
            }
            [tag @ (DERIVATION | DOOMED_DERIVATION)] => {
                let (ttl, (recipe, derivation)) = (from.count::<u64>()?, reader.read(from)?);
                let (key, time, is_doomed) = (derivation.key, derivation.time, tag != DERIVATION);
                if let Err(label) = keep_labels(shared, &derivation, &mut labels) {
                    let why = format!(":{label} has become a label of facts meanwhile");
                    tidings.aborted(key, &why, is_own, state.release(key, author));
                    continue;
                }
                let new = Import { recipe, derivation, is_own, is_revoked: is_doomed };
                // 0 stands for no time to live, and any other is one more than its milliseconds.
                let is_good = |time: u64| ttl == 0 || stamp.time < time.saturating_add(ttl - 1);
                let (produced, has_won) = shared.ledger.import(new, is_good);
                state.claims.remove(&key);
                let won_at = has_won.then_some(time);
                tidings.derived(Arrival { key, produced, is_own, won_at, is_doomed });
            }
            [REVOCATION] => shared.ledger.revoke_named(Key(from.array()?), from.count()?),
            [ROLL_CALL] if is_own => {
                state.stranded.drain(..).for_each(|(key, id)| tidings.missed(key, id));
            }
            [ROLL_CALL] => tidings.repeat_claims(),
            [DOOM] => forgetting::apply_doom(shared, replica, &mut state, from)?,
            [DOOMED] => forgetting::apply_answer(replica, &mut state, author, from)?,
            [FORGOTTEN] => shared.note_forgetting(),
            _ => return Err(Malformed("an entry about results is of an unknown kind")),
        }
    }
    if state.claims.is_empty() {
        state.claims.shrink_to(1024);
    }
    Ok(())
}

/// Makes a derivation's labels those of results, unless they have been `kept` already. The error is a
/// label that facts have.
fn keep_labels(
    shared: &Shared,
    derivation: &Portable,
    kept: &mut HashSet<Labels>,
) -> Result<(), Symbol> {
    let sets = derivation.nodes.iter().map(|(node, _)| node.labels);
    let new = Vec::from_iter(sets.filter(|labels| !kept.contains(labels)));
    if let Some(replica) = shared.replica.as_ref().filter(|_| !new.is_empty()) {
        replica.mirror.admit_results(shared, new.iter().flat_map(|it| it.iter().copied()))?;
        kept.extend(new);
    }
    Ok(())
}
