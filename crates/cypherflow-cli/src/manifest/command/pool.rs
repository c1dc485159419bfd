//! The processes of one command.
//!
//! A call takes an idle process or starts one, so there are never more than there have been calls at
//! once. The engine limits those, and so a call never waits here while its timeout runs.

use std::{
    mem,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use cypherflow::Files;
use parking_lot::Mutex;

use super::{
    aside,
    group::Fuse,
    process::{Exchange, Fault, GRACE, Process},
    program::Program,
};
use crate::manifest::Watch;

/// An answer that comes sooner than this is not worth handing the wait to another thread.
const QUICK: Duration = Duration::from_millis(1);
/// How long standard error may take to reach the task's log.
const LOG_DELAY: Duration = Duration::from_millis(20);
/// How often a call starts again because a file of its version was written meanwhile.
const RESTARTS: usize = 3;

pub(in crate::manifest) struct Pool {
    pub(super) program: Program,
    idle: Mutex<Vec<Process>>,
    /// Whether the last answer was quick.
    is_quick: AtomicBool,
}

pub(super) type Log = Arc<dyn Fn(&str) + Send + Sync>;

/// How the caller waits for an answer.
#[derive(Clone, Copy)]
pub(super) enum Wait<'a> {
    /// As a future, which kills the process if it is dropped. Standard error is passed on meanwhile.
    Async(&'a Log),
    /// On its own thread, for so long at most.
    Blocking(Duration),
}

impl Pool {
    pub(super) fn new(program: Program) -> Arc<Self> {
        Arc::new(Self { program, idle: Mutex::default(), is_quick: AtomicBool::new(false) })
    }

    pub fn watch(&self) -> Arc<Watch> {
        Arc::clone(&self.program.watch)
    }

    pub fn version(&self) -> &[(String, String)] {
        &self.program.version
    }

    /// Sends `request` to a process, and waits for so many `lines`. The process ends unless it is
    /// [given back](Self::give_back).
    pub(super) async fn ask(
        &self,
        mut request: Vec<u8>,
        lines: usize,
        files: Option<&Files>,
        wait: Wait<'_>,
    ) -> Result<(Process, Exchange), String> {
        let mut restarts = 0;
        loop {
            let mut process = self.take(files)?;
            process.begin(request, lines);
            let mut process = self.finish(process, wait).await?;
            let exchange = mem::take(&mut process.exchange);
            // A script can load a module at any time, so its files are checked after every answer.
            if self.program.watch.check()? != process.edition {
                restarts += 1;
                if restarts > RESTARTS {
                    return Err("the files of the command keep being written while it runs".into());
                }
            } else if !(process.has_answered && matches!(exchange.fault, Some(Fault::Absent(_)))) {
                return Ok((process, exchange));
            }
            request = exchange.request;
        }
    }

    pub(super) fn give_back(&self, mut process: Process) {
        process.has_answered = true;
        self.idle.lock().push(process);
    }

    fn take(&self, files: Option<&Files>) -> Result<Process, String> {
        let Program { watch, name, .. } = &self.program;
        let mut idle = std::iter::from_fn(|| self.idle.lock().pop());
        if let Some(process) = idle.find(|process| process.edition == watch.edition()) {
            return Ok(process);
        }
        let scratch =
            files.map(Files::scratch_dir).transpose().map_err(|error| error.to_string())?;
        Process::start(&self.program, watch.check()?, scratch)
            .map_err(|cause| format!("cannot start `{name}`: {cause}"))
    }

    async fn finish(&self, mut process: Process, wait: Wait<'_>) -> Result<Process, String> {
        let log = match wait {
            Wait::Async(log) => log,
            Wait::Blocking(patience) => {
                if !process.advance(patience) {
                    let problem =
                        format!("no answer within {}", humantime::format_duration(patience));
                    process.exchange.fault = Some(Fault::Broken(problem));
                }
                return Ok(process);
            }
        };
        let start = Instant::now();
        if self.is_quick.load(Relaxed) && process.advance(QUICK) {
            return Ok(process);
        }
        let mut fuse = Fuse(Some(Arc::clone(&process.group)));
        let log = Arc::clone(log);
        let process = aside(move || {
            // A timeout drops this future, so the log cannot wait for the answer.
            while !process.advance(LOG_DELAY) {
                log(&process.exchange.news(false));
            }
            process
        });
        let process = process.await?;
        fuse.0 = None;
        self.is_quick.store(start.elapsed() < QUICK, Relaxed);
        Ok(process)
    }

    /// Closes the input of every idle process, and kills those that have not ended soon after.
    pub fn stop_all<'a>(pools: impl Iterator<Item = &'a Self>) {
        let mut idle = Vec::from_iter(pools.flat_map(|pool| mem::take(&mut *pool.idle.lock())));
        idle.iter_mut().for_each(Process::close);
        let deadline = Instant::now() + GRACE;
        idle.into_iter().for_each(|mut process| _ = process.wait_until(deadline));
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        Self::stop_all([&*self].into_iter());
    }
}
