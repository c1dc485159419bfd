//! Flights in a cluster, where the log says who computes a key and how that ended.
//!
//! A flight claims its key in the log, and computes only once that is granted. Its outcome goes to the
//! log too, and its tasks end when that has been applied, with whatever the ledger then holds.

use std::{collections::VecDeque, sync::Arc};

use cypherflow_graph::Record;
use cypherflow_store::{Key, Portable};
use dashmap::Entry;
use parking_lot::MutexGuard;

use super::{
    Flights, Phase, Run, State,
    flights::{Flight, InFlight, Waiter},
    lane::Finished,
};
use crate::{
    Output, cluster::Replica, experience::Computation, lifecycle::Machine, names::EXPANSION,
};

/// How far a flight has come. Outside a cluster it is always computing.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Stage {
    /// Its claim is on its way through the log.
    Claiming,
    /// Another engine holds the key.
    Waiting,
    /// Its first waiter is to compute it.
    Granted,
    #[default]
    Computing,
    /// Its outcome is on its way through the log.
    Offered,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Course {
    pub stage: Stage,
    /// False if no other engine can want the key, or if the flight only records an expansion's answer.
    pub is_claimed: bool,
    /// Whether its result has been forgotten in advance.
    pub is_doomed: bool,
}

/// The tasks of one run whose keys have been granted to this engine.
#[derive(Default)]
pub(super) struct Grants {
    pub due: VecDeque<(u32, Flight)>,
    /// The first of them when the watchdog last looked.
    seen: Option<u32>,
    is_helped: bool,
}

impl InFlight {
    /// The caller has its place in the table locked, so what the log is told of a key is in order.
    pub(super) fn claim(&mut self, key: Key, replica: &Replica) {
        self.course = Course { stage: Stage::Claiming, is_claimed: true, is_doomed: false };
        replica.claim(key, Some(self.id));
    }
}

impl Flights {
    /// Joins the flight of a key that the ledger did not have, or opens one and claims the key.
    pub(super) fn claim_in(&self, replica: &Replica, flight: Flight, waiter: Waiter) {
        match self.open.entry(flight.key) {
            Entry::Occupied(mut other) => other.get_mut().waiters.push(waiter),
            Entry::Vacant(free) => {
                free.insert(InFlight::new(flight.id, waiter)).claim(flight.key, replica);
            }
        }
    }

    /// Has a computation's result revoked as the log records it, unless this `is_preview`. Returns
    /// whether this engine is computing it.
    pub(super) fn doom_in_cluster(&self, flight: Flight, is_preview: bool) -> bool {
        self.change(flight, |Course { stage, is_claimed, is_doomed }| {
            let is_computing = *stage == Stage::Computing;
            *is_doomed |= !is_preview && (is_computing || *stage == Stage::Offered && *is_claimed);
            is_computing
        })
        .unwrap_or_default()
    }

    fn change<T>(&self, flight: Flight, change: impl FnOnce(&mut Course) -> T) -> Option<T> {
        let mut known = self.open.get_mut(&flight.key).filter(|known| known.id == flight.id)?;
        Some(change(&mut known.course))
    }
}

impl Run {
    /// Computes a task whose claim has been granted, unless its flight has moved on since.
    pub(super) fn take_grant(
        self: &Arc<Self>,
        state: &mut MutexGuard<'_, State>,
        instance: u32,
        flight: Flight,
    ) {
        let begin = |course: &mut Course| {
            let is_granted = course.stage == Stage::Granted;
            course.stage = if is_granted { Stage::Computing } else { course.stage };
            is_granted
        };
        if self.shared.flights.change(flight, begin) == Some(true) {
            self.compute(state, instance, flight);
        }
    }

    /// Other submissions wait for granted keys, so another thread takes those that a driver has left
    /// since the watchdog last looked: nobody may be polling it. Returns whether any are left.
    pub(super) fn mind_grants(self: &Arc<Self>, state: &mut State) -> bool {
        let Grants { due, seen, is_helped } = &mut state.waves.grants;
        let first = due.front().map(|it| it.0).filter(|_| state.phase == Phase::Running);
        if first.is_some() && std::mem::replace(seen, first) == first && !*is_helped {
            *is_helped = true;
            self.offload(false, |run| {
                let mut state = run.state.lock();
                while state.phase == Phase::Running
                    && let Some((instance, flight)) = state.waves.grants.due.pop_front()
                {
                    run.take_grant(&mut state, instance, flight);
                }
                state.waves.grants.is_helped = false;
                drop(state);
                run.notify();
            });
        }
        first.is_some()
    }

    /// Sends a computation's outcome to the log, or gives back a failure that is this engine's alone.
    pub(super) fn offer(
        &self,
        replica: &Replica,
        machine: &mut Machine,
        (flight, computation): (Flight, Computation),
        output: Result<Output, String>,
    ) -> Result<(), String> {
        let instance = computation.instance;
        let derivation = output.and_then(|output| portable(machine, &computation, output));
        let is_shared = !derivation.as_ref().is_err_and(|reason| reason == Finished::ABANDONED);
        let offered = self.shared.flights.change(flight, |course| {
            course.stage = Stage::Offered;
            *course
        });
        let Course { is_claimed, is_doomed, .. } = offered.unwrap_or_default();
        match derivation {
            Ok(derivation) => {
                let written = &machine.output(instance).properties;
                replica.offer(machine.task(instance), written, &derivation, is_doomed);
            }
            Err(reason) if is_claimed && is_shared => replica.abort(flight.key, &reason),
            Err(reason) => {
                is_claimed.then(|| replica.release(flight.key));
                return Err(reason);
            }
        }
        Ok(())
    }
}

fn portable(machine: &mut Machine, of: &Computation, output: Output) -> Result<Portable, String> {
    let (nodes, output, rels) = match output.is_expansion {
        true => (vec![(Record::new(*EXPANSION, output.properties), false)], 0, Vec::new()),
        false => machine.try_out(of.instance, output.properties, Machine::provenance)?,
    };
    let Computation { key, task_id, time, cost, .. } = *of;
    Ok(Portable { key, task_id, time, cost, nodes, output, rels })
}
