//! What a run does for clients that come back for it by its id.

use std::{sync::Arc, time::Duration};

use cypherflow_store::{Answer, Request, SubmissionRecord};

use super::{Phase, Run, State};
use crate::{Error, Rows, cluster::Parting, submission::Mode};

/// The rows of a submission whose client waited for them are kept up to this many bytes.
const MAX_SPARE_ANSWER: usize = 64 * 1024;
/// A submission whose client is waiting is entered in the journal once it has run this long.
const JOURNAL_AGE: Duration = Duration::from_millis(50);

impl Run {
    /// Waits until its graph is built, or it has turned out to have none.
    pub async fn built(&self) {
        self.when(|state| (state.phase != Phase::Building).then_some(())).await;
    }

    /// Notes that its client is given its id, unless it has been refused. Returns whether it is.
    pub fn announce(&self) -> bool {
        *self.state.lock().is_announced.get_or_insert(true)
    }

    /// Ends a run that was never started.
    pub fn refuse(self: &Arc<Self>, error: Error) {
        self.state.lock().phase = Phase::Ending;
        self.end_with(error);
    }

    /// Stops the run. One that can resume gets no final record, and so stays in the journal.
    pub fn suspend(self: &Arc<Self>) {
        let mut state = self.state.lock();
        let has_home = self.shared.writer.is_some() || self.origin.posting.is_some();
        state.is_suspended |= has_home && self.request().is_some() && !state.is_recorded;
        let posting = self.origin.posting.as_ref().filter(|_| state.is_suspended);
        drop(state);
        posting.iter().for_each(|posting| posting.part(Some(Parting::Suspended)));
        self.cancel();
    }

    /// Tells those who wait for a suspended run, once its request is on disk.
    pub fn report_suspension(self: &Arc<Self>) {
        if self.state.lock().is_suspended {
            self.publish(Err(match self.origin.posting {
                Some(_) => Error::Moved(self.public_id()),
                None => Error::Suspended(self.id),
            }));
        }
    }

    /// The record from which the submission can be started again, if it needs one by now.
    /// `assumes_crash` says what it will mean if the record is never replaced.
    pub fn journal_entry(&self, assumes_crash: bool) -> Option<SubmissionRecord> {
        // What a cluster keeps may be taken over, and must not also resume from the data folder.
        let Request { params, crashes } =
            self.request().filter(|_| self.origin.posting.is_none())?;
        let is_needed = |state: &State| {
            let is_due = self.origin.is_accepted || self.started.0.elapsed() >= JOURNAL_AGE;
            state.is_suspended || (is_due && state.outcome.is_none())
        };
        if !is_needed(&self.state.lock()) {
            return None;
        }
        let request =
            Request { params: params.clone(), crashes: crashes + u32::from(assumes_crash) };
        Some(SubmissionRecord {
            appendix: request.pack()?,
            counts: Default::default(),
            ..self.head()
        })
    }

    /// Only text can be submitted again. A check that nobody waits for is not worth resuming.
    pub(super) fn request(&self) -> Option<&Request> {
        self.origin
            .request
            .as_ref()
            .filter(|_| !self.origin.expression.is_empty() && self.origin.mode == Mode::Compute)
    }

    /// The rows, packed for the history, if they are to be kept.
    pub(super) fn pack(&self, rows: &Rows, notice: Option<&str>) -> Vec<u8> {
        let limit = if self.origin.is_accepted { usize::MAX } else { MAX_SPARE_ANSWER };
        let pack = |_| Answer::pack(rows.columns(), rows.values(), notice, limit);
        self.origin.request.as_ref().and_then(pack).unwrap_or_default()
    }
}
