//! The words for why a task or a node did not get a value.

use std::fmt::{self, Display, Write};

use cypherflow_graph::{ArcStr, Symbol};

use super::{
    Detail, Failure, FailureKind, Machine,
    instantiate::{Matcher, mismatch},
};

/// How many of a submission's errors are reported in full.
const MAX_ERRORS: usize = 100;
/// How many characters of a node or value a message shows.
const BRIEF: usize = 100;

/// The history keeps a reason as text alone, so these words also tell explanations its kind.
pub(crate) mod reasons {
    pub const OUTRANKED: &str = "takes precedence";
    pub const WOULD_RUN: &str = "it would run";
    pub const UPSTREAM: &str = "what it reads failed";
    /// Starts a task's log.
    pub const DAMAGED: &str = "its cached result cannot be used";
    pub const CANCELLED: &str = "the submission was cancelled";
}

/// `shown`, cut short if it is long. What is cut is never formatted.
pub(super) fn brief(shown: impl Display) -> String {
    struct Limited(String);
    impl Write for Limited {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            let fits = text.floor_char_boundary(BRIEF.saturating_sub(self.0.len()));
            self.0.push_str(&text[..fits]);
            if fits == text.len() { Ok(()) } else { Err(fmt::Error) }
        }
    }
    let mut text = Limited(String::new());
    if write!(text, "{shown}").is_err() {
        text.0.push('…');
    }
    text.0
}

impl Machine {
    /// A node's number, counted from 0 in the order of writing, and its content.
    pub(super) fn describe(&self, node: u32) -> String {
        format!("node {node} {}", brief(self.graph.node(node)))
    }

    /// Why the task with this number did not produce its node.
    pub(super) fn reason(&self, task: u16, detail: Detail) -> Option<ArcStr> {
        let input = |input: u16| &self.tasks.tasks[usize::from(task)].inputs[usize::from(input)];
        Some(match detail {
            Detail::None | Detail::Derivation(_) => return None,
            Detail::Lacks(number) => input(number).lacks.clone(),
            Detail::Surplus(number) => input(number).surplus.clone(),
            Detail::Unfireable(number) => input(number).unfireable.clone(),
            Detail::Outranked(winner) => {
                format!("{} {}", self.tasks.tasks[usize::from(winner)].name, reasons::OUTRANKED)
                    .into()
            }
            Detail::Failed(failure) => self.failures[failure as usize].reason.clone(),
            Detail::WouldRun => reasons::WOULD_RUN.into(),
            Detail::Upstream(failure) if self.is_withheld(failure) => {
                format!("it depends on {}", self.failures[failure as usize].message).into()
            }
            Detail::Upstream(failure) => {
                format!("{}: {}", reasons::UPSTREAM, self.failures[failure as usize].message).into()
            }
            Detail::Cancelled => reasons::CANCELLED.into(),
        })
    }

    /// Why the submission failed, in the order of the nodes. Empty if it has not. A failure inside an
    /// expansion is told by the node that waited for it.
    pub fn errors(&self) -> Vec<String> {
        let is_told = |it: &&Failure| match it.kind {
            FailureKind::Withheld => false,
            FailureKind::Mismatch => true,
            _ => it.node < self.own_node_count(),
        };
        let mut failures: Vec<_> = self.failures.iter().filter(is_told).collect();
        failures.sort_by_key(|failure| failure.node);
        let mut errors: Vec<_> =
            failures.iter().take(MAX_ERRORS).map(|it| it.message.clone()).collect();
        if failures.len() > MAX_ERRORS {
            errors.push(format!("and {} more nodes failed", failures.len() - MAX_ERRORS));
        }
        errors
    }

    /// Whether nodes failed, and all of them only because no task's conditions held.
    pub fn failed_on_conditions_only(&self) -> bool {
        let mut own = self.failures.iter().filter(|it| it.node < self.own_node_count()).peekable();
        own.peek().is_some() && own.all(|it| it.kind == FailureKind::Unfireable)
    }

    pub(super) fn explain_unfireable(&self, node: u32) -> String {
        let tried =
            self.instances_of(node).filter(|&it| self.instances[it as usize].was_eligible());
        let nearest = tried.rev().max_by_key(|&instance| self.rel_count(instance));
        let nearest = nearest.map(|instance| self.instances[instance as usize]);
        nearest.map_or_else(String::new, |nearest| self.nearest(nearest.task, nearest.detail))
    }

    /// Says which relationship into `node` no task reads, if that is the trouble, and which task
    /// comes nearest to fitting.
    pub(super) fn explain_shape(
        &self,
        node: u32,
        unread: Option<Symbol>,
        matcher: &mut Matcher,
    ) -> String {
        let trouble = match unread {
            Some(rel_type) => {
                format!("no eligible task reads its incoming :{rel_type} relationship")
            }
            None => "it has no properties and no eligible task".into(),
        };
        let nearest = self.nearest_by_inputs(node, matcher).or_else(|| self.nearest_by_label(node));
        nearest.map_or_else(|| trouble.clone(), |nearest| format!("{trouble}; {nearest}"))
    }

    /// Of the tasks with the node's labels, the one whose inputs match the most elements.
    fn nearest_by_inputs(&self, node: u32, matcher: &mut Matcher) -> Option<String> {
        let fits = self.tasks.for_labels(self.graph.node(node).labels).map(|(number, task)| {
            let (mut matched, mut first_miss) = (0, Detail::None);
            for (at, input) in task.inputs.iter().enumerate().rev() {
                let count = matcher.run(&self.graph, input, node).map_or(0, |found| found.len());
                matched += count * input.slots.len();
                first_miss = Some(mismatch(input, at, count))
                    .filter(|&miss| miss != Detail::None)
                    .unwrap_or(first_miss);
            }
            ((matched, first_miss != Detail::None, std::cmp::Reverse(number)), first_miss)
        });
        let ((.., number), miss) = fits.max_by_key(|(fit, _)| *fit)?;
        Some(self.nearest(number.0, miss))
    }

    fn nearest_by_label(&self, node: u32) -> Option<String> {
        let labels = self.graph.node(node).labels.to_string().to_lowercase();
        let distance = |other: String| strsim::levenshtein(&labels, &other.to_lowercase());
        let task = self.tasks.tasks.iter().min_by_key(|task| distance(task.labels.to_string()))?;
        Some(format!("the nearest task is {}, whose output is {}", task.name, task.spec.output))
    }

    fn nearest(&self, number: u16, miss: Detail) -> String {
        let task = &self.tasks.tasks[usize::from(number)];
        match self.reason(number, miss) {
            Some(reason) => format!("the nearest task is {}, but its {reason}", task.name),
            None => {
                let paths: Vec<_> = task.spec.inputs.iter().map(|input| &*input.1.path).collect();
                format!("the nearest task is {}, which reads {}", task.name, paths.join(" and "))
            }
        }
    }
}
