//! The signals that ask a server to stop: SIGINT, SIGTERM and SIGHUP.

use std::{io, thread, time::Instant};

use tokio::{runtime, sync::watch};

use crate::interrupt::GRACE;

/// Counts the requests to stop. It has a thread of its own, which no task can hold up.
pub(crate) struct Signals(watch::Receiver<u32>);

impl Signals {
    pub fn listen() -> io::Result<Self> {
        let runtime = runtime::Builder::new_current_thread().enable_io().build()?;
        let mut next = runtime.block_on(async { subscribe() })?;
        let (count, counted) = watch::channel(0);
        thread::Builder::new().name("signals".into()).spawn(move || {
            let mut latest = None;
            loop {
                runtime.block_on(next());
                if latest.is_none_or(|at: Instant| at.elapsed() >= GRACE) {
                    latest = Some(Instant::now());
                    count.send_modify(|count| *count += 1);
                }
            }
        })?;
        Ok(Self(counted))
    }

    /// Ends once there have been `count` requests.
    pub fn reach(&self, count: u32) -> impl Future<Output = ()> + Send + use<> {
        let mut counted = self.0.clone();
        async move { drop(counted.wait_for(|&seen| seen >= count).await) }
    }
}

#[cfg(unix)]
fn subscribe() -> io::Result<impl AsyncFnMut() + Send> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = (!is_under_nohup()).then(|| signal(SignalKind::hangup())).transpose()?;
    Ok(async move || {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            Some(()) = async { hangup.as_mut()?.recv().await } => {}
        }
    })
}

/// Whether SIGHUP is ignored, which a handler would undo. Only Linux tells without `unsafe`.
#[cfg(unix)]
fn is_under_nohup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    ignored
        .and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok())
        .is_some_and(|it| it & 1 == 1)
}

#[cfg(windows)]
fn subscribe() -> io::Result<impl AsyncFnMut() + Send> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move || interrupt.recv().await.unwrap_or_default())
}
