//! Explanations and dry runs as JSON, in the same form over HTTP and on the command line.

use cypherflow::{Cause, Prospect, SubmissionId, TaskReport, Value};
use serde::Serialize;
use utoipa::ToSchema;

use crate::http::{
    Task,
    wire::{Style, Styled},
};

/// Why some tasks of a submission ran, or did not.
#[derive(Serialize, ToSchema)]
pub struct Explanations<'a> {
    /// The submission's id.
    id: String,
    /// How many there are, on all pages.
    total: usize,
    /// Root causes first.
    explanations: Vec<Explanation<'a>>,
}

#[derive(Serialize, ToSchema)]
struct Explanation<'a> {
    task: Task<'a>,
    /// It ran: First, Changed, Volatile, Expired, Forgotten, Damaged, Retried or Verified. It did not:
    /// Cached, Reevaluated, NotEligible, Outranked, FailedUpstream, Cancelled or Waiting.
    cause: &'static str,
    /// The cause in words.
    summary: String,
    /// The one that it was cached from, or else the nearest earlier one.
    derivation: Option<Derivation<'a>>,
    /// The first 20.
    differences: Vec<Difference<'a>>,
    /// How many more there are.
    omitted: usize,
    /// The id of the task in consequence of which it ran. A root cause has none.
    after: Option<u64>,
    /// The id of the task whose expansion it lies in.
    within: Option<u64>,
    /// If it was Retried, the submission whose attempt aborted.
    attempt: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Derivation<'a> {
    key: String,
    task: &'a str,
    version: &'a str,
    /// The id of the task that made it. If another engine had that task, no task here has this id.
    task_id: u64,
    /// In milliseconds since 1970.
    time: u64,
    /// In seconds.
    cost: f32,
}

#[derive(Serialize, ToSchema)]
struct Difference<'a> {
    /// version, config, spec, parameter, input or member.
    aspect: &'static str,
    /// The name of the input.
    input: Option<&'a str>,
    /// Where in it, such as `a.value`.
    place: &'a str,
    /// The path of the file, if its content is what differs.
    file: Option<String>,
    /// All that in words.
    subject: String,
    /// Null if it was not there.
    old: Option<Side<'a>>,
    /// Null if it is gone.
    new: Option<Side<'a>>,
}

#[derive(Serialize, ToSchema)]
struct Side<'a> {
    /// As Cypher, cut down to the place where the two sides first differ.
    text: String,
    /// Left out if the text has been cut.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<serde_json::Value>)]
    value: Option<Styled<&'a Value>>,
}

/// What a submission would do.
#[derive(Serialize, ToSchema)]
pub struct Forecast<'a> {
    counts: Prospects,
    /// The tasks that would or might produce a node, in the order of their ids.
    tasks: Vec<Prospective<'a>>,
    /// Why each of those that would run would.
    explanations: Vec<Explanation<'a>>,
    /// Why the submission would fail, as far as that can be told.
    errors: &'a [String],
    /// Why a read would be answered from Experience, and not computed.
    notice: Option<&'a str>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "PascalCase")]
struct Prospects {
    cached: usize,
    would_run: usize,
    depends: usize,
}

#[derive(Serialize, ToSchema)]
struct Prospective<'a> {
    id: u64,
    name: &'a str,
    /// The number of its node.
    node: u32,
    /// Cached, WouldRun or Depends.
    prospect: &'static str,
    /// What it depends on.
    reason: Option<&'a str>,
}

impl<'a> Explanations<'a> {
    /// `page` holds some of the `total`. With `typed`, values are [tagged](crate::typed).
    pub fn new(
        id: SubmissionId,
        total: usize,
        page: &'a [cypherflow::Explanation],
        typed: bool,
    ) -> Self {
        Self { id: id.to_string(), total, explanations: Explanation::all(page, Style { typed }) }
    }
}

impl<'a> Explanation<'a> {
    fn all(of: &'a [cypherflow::Explanation], style: Style) -> Vec<Self> {
        let one = |it: &'a cypherflow::Explanation| Self {
            task: Task::new(&it.task, style),
            cause: it.cause.name(),
            summary: it.summary(),
            derivation: it.derivation.as_ref().map(Into::into),
            differences: it.differences.iter().map(|it| Difference::new(it, style)).collect(),
            omitted: it.omitted,
            after: it.after,
            within: it.within,
            attempt: match &it.cause {
                Cause::Retried { submission, .. } => Some(submission.to_string()),
                _ => None,
            },
        };
        of.iter().map(one).collect()
    }
}

impl<'a> From<&'a cypherflow::Derivation> for Derivation<'a> {
    fn from(it: &'a cypherflow::Derivation) -> Self {
        let cypherflow::Derivation { task_id, time, cost, .. } = *it;
        Self { key: it.key.to_string(), task: &it.task, version: &it.version, task_id, time, cost }
    }
}

impl<'a> Difference<'a> {
    fn new(of: &'a cypherflow::Difference, style: Style) -> Self {
        let side = |value: &'a Option<Value>, text: String| {
            let is_cut = text.starts_with('…') || text.ends_with('…');
            value.as_ref().map(|value| Side { text, value: (!is_cut).then(|| style.value(value)) })
        };
        let [old, new] = of.excerpts();
        Self {
            aspect: of.aspect.name(),
            input: of.input.as_deref(),
            place: &of.place,
            file: of.file(),
            subject: of.subject(),
            old: side(&of.old, old),
            new: side(&of.new, new),
        }
    }
}

impl<'a> Forecast<'a> {
    /// With `typed`, values are [tagged](crate::typed).
    pub fn new(of: &'a cypherflow::Forecast, typed: bool) -> Self {
        let [cached, would_run, depends] = Prospect::ALL.map(|prospect| of.count(prospect));
        let task = |(prospect, task): &'a (Prospect, TaskReport)| Prospective {
            id: task.id,
            name: &task.name,
            node: task.node,
            prospect: prospect.name(),
            reason: task.reason.as_deref().filter(|_| *prospect == Prospect::Depends),
        };
        Self {
            counts: Prospects { cached, would_run, depends },
            tasks: of.tasks.iter().map(task).collect(),
            explanations: Explanation::all(&of.explanations, Style { typed }),
            errors: &of.errors,
            notice: of.notice.as_deref(),
        }
    }
}
