//! Building expansions and reading their answers, with no lock held, since both run Cypher.

use std::sync::Arc;

use cypherflow_graph::Properties;
use parking_lot::MutexGuard;

use super::{
    Run, State,
    flights::{Claim, Flight, News},
    lane::Finished,
};
use crate::{
    Error, Rows, Submission,
    lifecycle::{Answer, Machine, Produced, Setback, Step},
    submission::{Built, Ending, Mode, Recall, Work},
};

/// How many steps are taken at a time.
const STEPS: usize = 1024;
/// Slow steps that are due together are dealt out to this many threads.
const THREADS: usize = 4;

/// What is left to do for an expansion once its tasks have ended.
pub(super) enum Rest {
    Return(Box<Ending>),
    /// It has no tasks, and reads Experience.
    Recall(Recall),
}

/// A step, with all that it needs to be taken without the lock.
enum Chore {
    Parse(u32, Produced),
    Build(u32, Work),
    Read(u32, Option<Box<Machine>>, Option<Setback>, Rest),
}

impl Run {
    /// Takes the steps that are due, or starts them. Returns how many there were.
    pub(super) fn step_expansions(self: &Arc<Self>, state: &mut MutexGuard<'_, State>) -> usize {
        let (mut chores, mut news, mut count) = (Vec::new(), Vec::new(), 0);
        while count < STEPS {
            // A `RETURN` may ask for the derivations of the tasks that have just been computed.
            self.record_computed(state, &mut news);
            let Some(step) = state.machine.as_mut().and_then(Machine::next_step) else { break };
            count += 1;
            match step {
                Step::Build { expansion, stored } => chores.push(Chore::Parse(expansion, stored)),
                Step::Read { expansion, own, setback } => {
                    let rest = state.expansions.remove(&expansion);
                    chores.extend(rest.map(|rest| Chore::Read(expansion, own, setback, rest)));
                }
                Step::Answer(answer) => self.answer(state, answer, &mut news),
            }
        }
        self.tell(state, news);
        MutexGuard::unlocked(state, || self.offload(true, |run| run.do_quick_chores(chores)));
        count
    }

    fn do_quick_chores(self: &Arc<Self>, chores: Vec<Chore>) {
        let mut slow =
            Vec::from_iter(chores.into_iter().filter_map(|chore| self.attempt(chore, true)));
        let share = slow.len().div_ceil(THREADS);
        while !slow.is_empty() {
            let some = slow.split_off(slow.len().saturating_sub(share));
            self.offload(false, move |run| {
                for chore in some {
                    run.attempt(chore, false);
                    run.notify();
                }
            });
        }
    }

    /// Does a chore, or returns what is left of it if that would hold up a thread that `must_be_quick`.
    fn attempt(self: &Arc<Self>, chore: Chore, must_be_quick: bool) -> Option<Chore> {
        match chore {
            Chore::Parse(expansion, stored) => {
                let submission = Submission::from_properties(&stored.record.properties);
                if must_be_quick
                    && submission.as_ref().is_ok_and(|it| !self.shared.parses_quickly(it))
                {
                    return Some(Chore::Parse(expansion, stored));
                }
                match submission.and_then(|submission| self.shared.parse(submission)) {
                    Ok((_, _, work)) => {
                        return self.attempt(Chore::Build(expansion, work), must_be_quick);
                    }
                    Err(error) => self.reject(expansion, error),
                }
            }
            Chore::Build(_, ref work) if must_be_quick && !work.is_quick() => return Some(chore),
            Chore::Build(expansion, work) => {
                if let Err(error) =
                    work.build(self.site()).and_then(|built| self.graft(expansion, built))
                {
                    self.reject(expansion, error);
                }
            }
            Chore::Read(.., ref setback, ref rest) if must_be_quick && !rest.is_quick(setback) => {
                return Some(chore);
            }
            Chore::Read(expansion, own, setback, rest) => {
                self.conclude(expansion, self.read(own.as_deref(), setback, rest));
            }
        }
        None
    }

    fn graft(&self, expansion: u32, built: Built) -> Result<(), Error> {
        let (own, mut rest) = match built {
            Built::Recall(recall) => (None, Rest::Recall(recall)),
            Built::Tasks(mut own, ending) => {
                own.number_tasks(self.shared.counters.next_tasks(own.task_count()));
                (Some(Box::new(own)), Rest::Return(Box::new(ending)))
            }
        };
        let (mut state, mut news) = (self.state.lock(), Vec::new());
        let Some(machine) = &state.machine else { return Ok(()) };
        self.share.grow_to(machine.size() + own.as_ref().map_or(0, |own| own.size()))?;
        if !machine.has_room_for(own.as_deref()) {
            self.record_computed(&mut state, &mut news);
        }
        if let (Some(ending), Rest::Return(of)) = (&mut state.ending, &mut rest) {
            ending.take_over_claims(of);
        }
        state.expansions.insert(expansion, rest);
        if let Some(machine) = &mut state.machine {
            machine.graft(expansion, own);
        }
        self.tell(&mut state, news);
        Ok(())
    }

    fn read(
        &self,
        own: Option<&Machine>,
        setback: Option<Setback>,
        rest: Rest,
    ) -> Result<Properties, Setback> {
        let recall =
            |recall: Recall| recall.read(self.site()).map(|(rows, _)| rows).map_err(failed);
        let rows = match (rest, own) {
            (Rest::Recall(read), _) => recall(read)?,
            (Rest::Return(_), None) => return Err(failed("its graph has been lost")),
            (Rest::Return(mut ending), Some(own)) => match (ending.take_recall(own), setback) {
                (Some(read), _) => recall(read)?,
                (None, Some(setback)) => return Err(setback),
                (None, None) => {
                    let (rows, errors) = ending.read(own, self.site());
                    errors.first().map_or(Ok(rows), |error| Err(failed(error)))?
                }
            },
        };
        only_row(&rows)
    }

    /// Ends an expansion that cannot be built. If that is its own fault, its tasks have in effect
    /// returned an error, and errors are not cached.
    fn reject(&self, expansion: u32, error: Error) {
        let Some(machine) = &mut self.state.lock().machine else { return };
        if error.is_bad_input() && self.origin.mode == Mode::Compute {
            self.shared.revoke(machine.disown(expansion));
        }
        machine.conclude(expansion, Err(failed(error)));
    }

    fn conclude(&self, expansion: u32, ending: Result<Properties, Setback>) {
        if let Some(machine) = &mut self.state.lock().machine {
            machine.conclude(expansion, ending);
        }
    }

    /// Completes a task with its expansion's answer. That is recorded under a key of its own, for the
    /// sake of provenance, unless it has been before.
    fn answer(&self, state: &mut State, answer: Answer, news: &mut Vec<News>) {
        let Some(machine) = &mut state.machine else { return };
        let (key, instance) = (machine.answer_key(&answer), answer.instance);
        machine.sort_matches();
        // It was left if the task shared the verification of its expansion.
        state.expected.remove(&instance);
        let closings = self.shared.flights.closings();
        if let Some(produced) = self.shared.ledger.lookup(key) {
            return machine.cached(instance, produced);
        }
        if self.origin.mode == Mode::DryRun {
            return match machine.apply(instance, answer.properties) {
                Ok(_) => machine.computed(instance),
                Err(reason) => machine.abort(instance, &reason),
            };
        }
        let flight = Flight { key, id: machine.task_id(instance) };
        match self.shared.flights.claim(
            flight,
            self.waiter(instance),
            closings,
            &self.shared.ledger,
        ) {
            Claim::Known(produced) => machine.cached(instance, produced),
            Claim::Joined => {}
            Claim::Granted => {
                let finished = Finished::at_once(Ok(answer.properties.into()));
                news.extend(self.complete(state, instance, flight, finished));
            }
        }
    }
}

impl Rest {
    /// After a setback, it may turn to reading Experience.
    fn is_quick(&self, setback: &Option<Setback>) -> bool {
        matches!(self, Self::Return(ending) if ending.is_quick && (setback.is_none() || !ending.may_recall()))
    }
}

fn failed(why: impl ToString) -> Setback {
    Setback::Failed(why.to_string().into())
}

fn only_row(rows: &Rows) -> Result<Properties, Setback> {
    match rows.values() {
        [row] => Ok(rows.columns().iter().map(String::as_str).zip(row.iter().cloned()).collect()),
        rows => Err(failed(format!("it must return one row, and returned {}", rows.len()))),
    }
}
