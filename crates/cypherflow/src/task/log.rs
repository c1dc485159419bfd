//! The text that tasks keep with themselves.

use std::{collections::BTreeMap, sync::Arc};

use cypherflow_graph::ArcStr;
use parking_lot::Mutex;

use super::Inputs;

/// How many bytes one task keeps, and all the tasks of a submission together.
const TASK_BYTES: usize = 16 << 10;
const SUBMISSION_BYTES: usize = 16 << 20;
/// Stands where the start of a log has been cut off.
const CUT: &str = "…";

/// The logs of one submission's tasks.
#[derive(Default)]
pub(crate) struct Logs(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    by_task: BTreeMap<u64, Log>,
    bytes: usize,
    /// How often each task's share has been halved, so that late tasks get as much as early ones.
    halvings: u32,
}

#[derive(Default)]
struct Log {
    text: String,
    is_cut: bool,
}

impl Log {
    /// Keeps the end, since that is where a failure shows. Returns the new length.
    fn cut_to(&mut self, bytes: usize) -> usize {
        if self.text.len() > bytes {
            self.text = end_of(&self.text, bytes).into();
            self.is_cut = true;
        }
        self.text.len()
    }
}

fn end_of(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

impl Logs {
    pub fn add(&self, task_id: u64, text: &str) {
        let Kept { by_task, bytes, halvings } = &mut *self.0.lock();
        let (log, share) = (by_task.entry(task_id).or_default(), TASK_BYTES >> *halvings);
        *bytes -= log.text.len();
        log.is_cut |= text.len() > share;
        log.text.push_str(end_of(text, share));
        if !text.ends_with('\n') {
            log.text.push('\n');
        }
        *bytes += log.cut_to(share);
        while *bytes > SUBMISSION_BYTES {
            *halvings += 1;
            *bytes = by_task.values_mut().map(|log| log.cut_to(TASK_BYTES >> *halvings)).sum();
        }
    }

    /// In the order of the tasks' ids.
    pub fn to_vec(&self) -> Vec<(u64, ArcStr)> {
        let shown = |log: &Log| [if log.is_cut { CUT } else { "" }, log.text.trim_end()].concat();
        self.0.lock().by_task.iter().map(|(&id, log)| (id, shown(log).into())).collect()
    }
}

impl Inputs {
    /// Adds a line, or several, to the task's log. That is kept in the history whether the task
    /// succeeds or not, and is no part of its result. Only the last 16 KiB are kept, and less if
    /// the submission's logs would pass 16 MiB.
    ///
    /// ```
    /// let task = cypherflow::Spec::new("Greet", "(g:Greeting)", "g.text IS NOT NULL")
    ///     .input("itself", "(g)")
    ///     .compute(|inputs| {
    ///         inputs.log("looking for the right words");
    ///         Ok([("text", "hello")])
    ///     });
    /// ```
    pub fn log(&self, text: impl AsRef<str>) {
        let text = text.as_ref();
        if let Some((logs, task_id)) = self.0.log.as_ref().filter(|_| !text.is_empty()) {
            logs.add(*task_id, text);
        }
    }

    /// Says whose log these inputs write to.
    #[inline]
    pub(crate) fn log_to(&mut self, logs: &Arc<Logs>, task_id: u64) {
        match &mut self.0.log {
            Some((known, id)) if Arc::ptr_eq(known, logs) => *id = task_id,
            other => *other = Some((Arc::clone(logs), task_id)),
        }
    }
}
