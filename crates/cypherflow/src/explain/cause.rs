//! What an explanation says.

use cypherflow_graph::ArcStr;
use cypherflow_store::SubmissionId;

use super::{Derivation, Difference};
use crate::TaskReport;

/// Why one task of a submission ran, would run, or did not.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// The task, with its state, its reason and its log.
    pub task: TaskReport,
    /// The kind of answer.
    pub cause: Cause,
    /// The derivation that it was cached from, or else the nearest earlier one.
    pub derivation: Option<Derivation>,
    /// What differs from the nearest: the first 20 things.
    pub differences: Vec<Difference>,
    /// How many more things differ.
    pub omitted: usize,
    /// The id of a task that ran in the same submission, if this one ran only in consequence: it
    /// reads that task's result, or lies in its expansion. A root cause has none.
    pub after: Option<u64>,
    /// The id of the task whose expansion it lies in, once that has its answer.
    pub within: Option<u64>,
}

/// The kinds of [`Explanation`]. Those up to `Verified` are reasons for running.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// Experience has no earlier derivation that this one replaces.
    First,
    /// Something differs from the nearest earlier derivation.
    Changed,
    /// It runs every time.
    Volatile,
    /// Its result had outlived the task's time to live.
    Expired,
    /// Its result had been forgotten.
    Forgotten,
    /// A stored file in its result was missing or altered. The task's log names it.
    Damaged,
    /// Its last attempt on the same inputs aborted.
    Retried {
        /// The submission that made that attempt.
        submission: SubmissionId,
        /// Why it aborted.
        reason: ArcStr,
    },
    /// It was cached, and was computed in order to check that.
    Verified,
    /// Experience had its result.
    Cached,
    /// Its expansion was cached, and gave an answer that it had not given before.
    Reevaluated,
    /// Its inputs do not match, or its conditions do not hold.
    NotEligible,
    /// Another task takes precedence on its node.
    Outranked,
    /// Something that it reads failed.
    FailedUpstream,
    /// The submission was cancelled first.
    Cancelled,
    /// It has not had its turn yet.
    Waiting,
}

impl Cause {
    /// Its name, such as `Changed`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::First => "First",
            Self::Changed => "Changed",
            Self::Volatile => "Volatile",
            Self::Expired => "Expired",
            Self::Forgotten => "Forgotten",
            Self::Damaged => "Damaged",
            Self::Retried { .. } => "Retried",
            Self::Verified => "Verified",
            Self::Cached => "Cached",
            Self::Reevaluated => "Reevaluated",
            Self::NotEligible => "NotEligible",
            Self::Outranked => "Outranked",
            Self::FailedUpstream => "FailedUpstream",
            Self::Cancelled => "Cancelled",
            Self::Waiting => "Waiting",
        }
    }
}

impl Explanation {
    /// The cause, in a few words.
    pub fn summary(&self) -> String {
        let maker = self.derivation.as_ref().map(Derivation::maker);
        let maker = maker.as_deref().unwrap_or("an earlier task");
        match &self.cause {
            Cause::First => "it is the first run on inputs like these".into(),
            Cause::Changed => match (&*self.differences, self.omitted) {
                ([], _) => format!("its definition differs from that of {maker}"),
                ([one], 0) => format!("{} changed", one.subject()),
                ([first, rest @ ..], more) => {
                    format!("{} changed, and {} more", first.subject(), rest.len() + more)
                }
            },
            Cause::Volatile => "it is volatile, and runs every time".into(),
            Cause::Expired => format!("the result of {maker} had expired"),
            Cause::Forgotten => format!("the result of {maker} had been forgotten"),
            Cause::Damaged => format!("a file in the result of {maker} was damaged"),
            Cause::Retried { reason, .. } => format!("its last attempt aborted: {reason}"),
            Cause::Verified => format!("it was run to verify the result of {maker}"),
            Cause::Cached => format!("{maker} has computed the same"),
            Cause::Reevaluated => "its expansion was cached, and gave a new answer".into(),
            Cause::Waiting => "it is waiting for what it reads, or for equal work".into(),
            _ => self.task.reason.as_deref().unwrap_or_default().into(),
        }
    }
}
