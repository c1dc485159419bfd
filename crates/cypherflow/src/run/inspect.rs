//! A cached result that names files is used only once those are known to be whole.

use std::sync::Arc;

use cypherflow_store::Key;
use parking_lot::MutexGuard;

use super::{Run, State};
use crate::{
    File, FileError,
    lifecycle::{Machine, Produced, reasons},
    names::EXPANSION,
    submission::Mode,
};

/// How many damaged files a submission's notice names.
const SHOWN: usize = 3;

/// A cache hit, with the files that its task made.
pub(super) struct Suspect {
    instance: u32,
    key: Key,
    produced: Produced,
    files: Vec<File>,
}

#[derive(Default)]
pub(super) struct Inspections {
    pub due: Vec<Suspect>,
    /// Tasks whose results have been revoked, to be looked up again.
    pub revoked: Vec<(u32, Key)>,
    damage: Vec<String>,
}

impl Inspections {
    /// Keeps a hit that names files, and gives any other back.
    #[inline]
    pub fn detain(
        &mut self,
        machine: &Machine,
        instance: u32,
        key: Key,
        produced: Produced,
    ) -> Option<Produced> {
        let mut files = Vec::new();
        for property in produced.record.properties.iter().filter(|it| File::may_be_in(&it.value)) {
            // Running the task again would not mend what was written on its node.
            let is_written = machine.output(instance).properties.get(property.key).is_some();
            if !is_written || produced.record.labels == *EXPANSION {
                File::gather(&property.value, &mut files);
            }
        }
        if files.is_empty() {
            return Some(produced);
        }
        self.due.push(Suspect { instance, key, produced, files });
        None
    }

    /// What the user is told about the damage that was found.
    pub fn notice(&self) -> Option<String> {
        let more = self.damage.len().checked_sub(SHOWN).filter(|&more| more > 0);
        let shown = self.damage.iter().take(SHOWN).cloned();
        let parts = Vec::from_iter(shown.chain(more.map(|more| format!("and {more} more"))));
        (!parts.is_empty()).then(|| parts.join("; "))
    }
}

impl Run {
    /// Has the hits that are due checked on a blocking thread.
    pub(super) fn start_inspection(self: &Arc<Self>, state: &mut MutexGuard<'_, State>) {
        let suspects = std::mem::take(&mut state.waves.inspections.due);
        MutexGuard::unlocked(state, || self.offload(false, |run| run.inspect(suspects)));
    }

    fn inspect(self: &Arc<Self>, suspects: Vec<Suspect>) {
        let (files, stop) = (&self.shared.files, &|| self.is_cancelled());
        let check =
            |it: &Suspect| it.files.iter().try_for_each(|file| files.check_until(file, stop));
        let findings = Vec::from_iter(suspects.iter().map(check));
        let mut state = self.state.lock();
        if !self.is_cancelled() {
            for (suspect, finding) in suspects.into_iter().zip(findings) {
                self.judge(&mut state, suspect, finding);
            }
        }
        drop(state);
        self.notify();
    }

    fn judge(&self, state: &mut State, suspect: Suspect, finding: Result<(), FileError>) {
        let State { machine: Some(machine), waves, .. } = state else { return };
        let Suspect { instance, key, produced, .. } = suspect;
        match (finding, self.origin.mode) {
            (Ok(()), Mode::Verify) => waves.doubted.push((instance, key, produced)),
            (Ok(()), _) => machine.cached(instance, produced),
            (Err(error @ FileError::Store(_)), _) => machine.abort(instance, &error.to_string()),
            (Err(damage), mode) => {
                let task = machine.task(instance).name.clone();
                tracing::warn!(%task, %damage, "a cached result cannot be used");
                self.logs
                    .add(machine.task_id(instance), &format!("{}: {damage}", reasons::DAMAGED));
                let remedy = if mode == Mode::DryRun {
                    machine.withhold(instance);
                    "would run"
                } else {
                    self.shared.revoke([produced.derivation]);
                    // In a cluster the ledger still has it. A claim comes after the revocation.
                    match self.shared.replica {
                        Some(_) => waves.missed.push((instance, key)),
                        None => waves.inspections.revoked.push((instance, key)),
                    }
                    "had to run"
                };
                waves.inspections.damage.push(format!("{task} {remedy} again, since {damage}"));
            }
        }
    }

    /// Another submission may have found the same damage, and mended it already.
    pub(super) fn look_up_revoked(&self, state: &mut State) {
        let State { machine: Some(machine), waves, .. } = state else { return };
        waves.missed.append(&mut waves.inspections.revoked);
        waves.closings = self.shared.flights.closings();
        let found = |instance, _, produced| machine.cached(instance, produced);
        self.shared.ledger.take_known(&mut waves.missed, found);
    }
}
