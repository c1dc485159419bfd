use std::{fmt, sync::atomic::AtomicBool, time::Duration};

use cypherflow_graph::Value;

use crate::Params;

/// What one run of a statement is given, besides the graph.
#[derive(Clone, Copy, Debug)]
pub struct Context<'a> {
    /// The values of its parameters.
    pub params: &'a Params,
    /// What it may use.
    pub limits: Limits,
    /// Another thread sets this to stop it.
    pub cancel: Option<&'a AtomicBool>,
    /// What answers `file()` and `files()`. Without it, they fail.
    pub files: Option<&'a dyn FileSource>,
    /// What answers `timestamp()`. Without it, the system does.
    pub clock: Option<&'a dyn Clock>,
}

/// Tells a statement the time.
pub trait Clock: fmt::Debug + Sync {
    /// In milliseconds since 1970.
    fn timestamp(&self) -> i64;
}

/// Reads files for a statement. An error is the message for the user. Both methods should give up
/// soon after `stop` returns true, and should give the same value when asked again.
pub trait FileSource: fmt::Debug + Sync {
    /// The value of `file(path)`.
    fn file(&self, path: &str, stop: &(dyn Fn() -> bool + Sync)) -> Result<Value, String>;

    /// The value of `files(glob)`.
    fn files(&self, glob: &str, stop: &(dyn Fn() -> bool + Sync)) -> Result<Value, String>;
}

impl<'a> Context<'a> {
    /// These parameters, the default limits, no files and no way to cancel.
    #[inline]
    pub const fn new(params: &'a Params) -> Self {
        Self { params, limits: Limits::DEFAULT, cancel: None, files: None, clock: None }
    }
}

impl Default for Context<'_> {
    #[inline]
    fn default() -> Self {
        static NONE: Params = Params::new();
        Self::new(&NONE)
    }
}

/// What one run of a statement may use. The defaults are five minutes and 2 GiB.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// How long it may run. The clock starts after its first few hundred steps.
    pub time: Duration,
    /// About how many bytes its values, rows and writes may take.
    pub memory: usize,
}

impl Limits {
    const DEFAULT: Self = Self { time: Duration::from_secs(300), memory: 2 << 30 };

    /// No limits.
    pub const NONE: Self = Self { time: Duration::MAX, memory: usize::MAX };
}

impl Default for Limits {
    fn default() -> Self {
        Self::DEFAULT
    }
}
