//! The states of tasks and submissions. Their numbers are part of the format.

use std::{fmt, ops::AddAssign};

use arcstr::{ArcStr, literal};

/// Where a task is in its lifecycle.
///
/// ```text
/// Instantiated ─► Eligible ─► Fireable ─► Computing ─► Computed
///      │             │           │  └───► Cached  └──► Aborted
///      └─────────────┴───────────┴──────► NotEligible
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum TaskState {
    /// The node has the task's labels, and `computed_when` is not true of it.
    Instantiated = 0,
    /// Every input matches.
    Eligible = 1,
    /// Its inputs are settled, its conditions hold, and it is the node's producer.
    Fireable = 2,
    /// Its compute function has been called, or is waiting for a thread.
    Computing = 3,
    /// It produced its node.
    Computed = 4,
    /// Its result was already known.
    Cached = 5,
    /// It failed or was cancelled while computing.
    Aborted = 6,
    /// It does not apply to the node, or what it reads failed.
    NotEligible = 7,
}

impl TaskState {
    /// The states in which a task ends.
    pub const FINAL: [Self; 4] = [Self::Computed, Self::Cached, Self::Aborted, Self::NotEligible];

    /// Every state.
    pub const ALL: [Self; 8] = [
        Self::Instantiated,
        Self::Eligible,
        Self::Fireable,
        Self::Computing,
        Self::Computed,
        Self::Cached,
        Self::Aborted,
        Self::NotEligible,
    ];

    /// The state's name.
    pub fn name(self) -> ArcStr {
        static NAMES: [ArcStr; 8] = [
            literal!("Instantiated"),
            literal!("Eligible"),
            literal!("Fireable"),
            literal!("Computing"),
            literal!("Computed"),
            literal!("Cached"),
            literal!("Aborted"),
            literal!("NotEligible"),
        ];
        NAMES[self as usize].clone()
    }

    /// Whether a task stays in this state.
    pub fn is_final(self) -> bool {
        self >= Self::Computed
    }
}

impl fmt::Display for TaskState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.name())
    }
}

/// The states that a task has been in. The lifecycle only moves forward, so a set gives their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Transitions(pub(crate) u8);

impl Transitions {
    /// A task that has just been instantiated.
    pub const START: Self = Self(1);

    /// The same transitions, then one to `state`.
    #[must_use]
    #[inline]
    pub const fn then(self, state: TaskState) -> Self {
        Self(self.0 | 1 << state as u8)
    }

    /// The latest state.
    #[inline]
    pub fn state(self) -> TaskState {
        TaskState::ALL[(self.0 | 1).ilog2() as usize]
    }

    /// Every state so far, in order.
    pub fn iter(self) -> impl Iterator<Item = TaskState> {
        TaskState::ALL.into_iter().filter(move |&state| self.then(state) == self)
    }
}

/// How many of a submission's tasks have ended in each [final](TaskState::FINAL) state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Tasks that produced their node.
    pub computed: u64,
    /// Tasks whose result was already known.
    pub cached: u64,
    /// Tasks that failed or were cancelled while computing.
    pub aborted: u64,
    /// Tasks that did not apply, or could not run.
    pub not_eligible: u64,
}

impl Counts {
    /// All tasks that have ended.
    pub fn total(&self) -> u64 {
        self.computed + self.cached + self.aborted + self.not_eligible
    }

    /// Counts one more task in `state`, if that is final.
    #[inline]
    pub fn add(&mut self, state: TaskState) {
        match state {
            TaskState::Computed => self.computed += 1,
            TaskState::Cached => self.cached += 1,
            TaskState::Aborted => self.aborted += 1,
            TaskState::NotEligible => self.not_eligible += 1,
            _ => {}
        }
    }

    /// Each final state with its count.
    pub fn by_state(&self) -> impl Iterator<Item = (TaskState, u64)> + use<> {
        TaskState::FINAL.into_iter().zip([
            self.computed,
            self.cached,
            self.aborted,
            self.not_eligible,
        ])
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, more: Self) {
        self.computed += more.computed;
        self.cached += more.cached;
        self.aborted += more.aborted;
        self.not_eligible += more.not_eligible;
    }
}

/// How a submission stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Status {
    /// It has not ended.
    Running = 0,
    /// Every node has its value.
    Succeeded = 1,
    /// Something could not be computed or stored; its errors say what.
    Failed = 2,
    /// It was cancelled.
    Cancelled = 3,
}

impl Status {
    pub(crate) const ALL: [Self; 4] =
        [Self::Running, Self::Succeeded, Self::Failed, Self::Cancelled];
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}"))
    }
}
