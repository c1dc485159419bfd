//! What a running submission has to do with forgetting and collecting.

use cypherflow_store::{Indexes, Key};
use foldhash::HashSet;

use super::{Run, flights};
use crate::{engine::Shared, task::CompiledTask};

impl Run {
    /// Adds what it holds of the results beside what a later [trace](Self::snapshot) mentions, and
    /// the keys of the results that may be on their way to it.
    pub fn add_holdings(&self, held: &mut Indexes, awaited: &mut HashSet<Key>) {
        let (mut state, mut news) = (self.state.lock(), Vec::new());
        self.record_computed(&mut state, &mut news);
        if let Some(machine) = state.machine() {
            held.nodes.extend(machine.recorded_nodes());
            held.derivations.extend(machine.expansion_derivations());
            awaited.extend(machine.active_keys().into_iter().chain(machine.awaited_answers()));
        }
        drop(state);
        flights::deliver(&self.shared, news);
    }
}

impl Shared {
    /// Enters what has been computed into the ledger, and counts the computations still under way that
    /// are `chosen`. Unless this `is_preview`, their results will serve only the tasks that began them.
    pub fn doom_flights(
        &self,
        chosen: impl Fn(Key, &CompiledTask) -> bool,
        is_preview: bool,
    ) -> usize {
        let mut count = 0;
        for (flight, waiter) in self.flights.under_way() {
            let Some(run) = self.run(waiter.submission) else { continue };
            let (mut state, mut news) = (run.state.lock(), Vec::new());
            match state.waiting(waiter.instance) {
                Some(machine) if chosen(flight.key, machine.task(waiter.instance)) => {
                    count += usize::from(match self.replica {
                        Some(_) => self.flights.doom_in_cluster(flight, is_preview),
                        None => is_preview || self.flights.doom(flight, &self.ledger),
                    });
                }
                Some(_) => {}
                None => run.record_computed(&mut state, &mut news),
            }
            drop(state);
            flights::deliver(self, news);
        }
        count
    }
}
