use std::{collections::VecDeque, fmt, sync::Arc};

use cypherflow_store::SubmissionRecord;

use super::{Handle, State};
use crate::{Error, Event, Outcome, history::replay, lifecycle::EventCursor};

/// How many events are built under one hold of the submission's lock.
const BATCH: usize = 256;
/// A trace of up to this many bytes is quick enough to expand on an async thread.
const QUICK_TRACE: usize = 16 * 1024;

/// A stream of a submission's [`Event`]s.
pub struct Events(Source);

enum Source {
    Live { handle: Handle, cursor: EventCursor, buffer: VecDeque<Event> },
    Past(Box<dyn Iterator<Item = Event> + Send + Sync>, Outcome),
}

impl Events {
    pub(super) fn live(handle: Handle) -> Self {
        Self(Source::Live { handle, cursor: EventCursor::default(), buffer: VecDeque::new() })
    }

    pub(crate) async fn past(record: Arc<SubmissionRecord>, outcome: Outcome) -> Self {
        let is_quick = record.trace.len() <= QUICK_TRACE;
        let expand = move || Self(Source::Past(Box::new(replay(&record.trace)), outcome));
        if is_quick {
            return expand();
        }
        match tokio::task::spawn_blocking(expand.clone()).await {
            Ok(events) => events,
            // The runtime is shutting down.
            Err(_) => expand(),
        }
    }

    /// How the submission stands. After the last event, that is how it ended.
    pub fn outcome(&self) -> Result<Outcome, Error> {
        match &self.0 {
            Source::Live { handle, .. } => handle.outcome(),
            Source::Past(_, outcome) => Ok(outcome.clone()),
        }
    }

    /// The next event, or `None` when the submission has ended and all have been read. No event is
    /// lost if the future is dropped.
    pub async fn next(&mut self) -> Option<Event> {
        let (handle, cursor, buffer) = match &mut self.0 {
            Source::Past(events, _) => return events.next(),
            Source::Live { handle, cursor, buffer } => (handle, cursor, buffer),
        };
        if buffer.is_empty() {
            let fill = |state: &State| {
                // A suspended submission goes on later, so its cancellation here is no news.
                if let Some(machine) = state.machine().filter(|_| !state.is_suspended) {
                    machine.events(cursor, BATCH, buffer);
                }
                (!buffer.is_empty() || state.outcome.is_some()).then_some(())
            };
            handle.run.when(fill).await;
        }
        buffer.pop_front()
    }
}

impl fmt::Debug for Events {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Events").finish_non_exhaustive()
    }
}
