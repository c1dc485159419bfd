//! Compute functions that hold their threads. If enough of them waited for submissions, those would have
//! no thread left to run on, so that is refused.

use std::cell::Cell;

use crate::Error;

thread_local! {
    static IS_HELD: Cell<bool> = const { Cell::new(false) };
}

/// Marks the current thread as a compute function's, until it is dropped.
pub(crate) struct HeldThread(bool);

impl HeldThread {
    pub fn mark() -> Self {
        Self(IS_HELD.replace(true))
    }

    /// Called before waiting for a submission.
    #[inline]
    pub fn check() -> Result<(), Error> {
        let why = "a closure or a `blocking` task cannot wait for a submission, which might never get \
                   a thread; return `Output::expand`, or make the task async and not `blocking`";
        if IS_HELD.get() { Err(Error::Refused(why.into())) } else { Ok(()) }
    }
}

impl Drop for HeldThread {
    fn drop(&mut self) {
        IS_HELD.set(self.0);
    }
}
