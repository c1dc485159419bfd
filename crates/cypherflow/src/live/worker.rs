//! The thread of an update.
//!
//! An update waits for work that needs the runtime's blocking threads. If enough of them took one
//! each, none would ever end. So only a few do, for the sake of a quick start.

use std::thread;

use tokio::{
    runtime::Handle,
    sync::{Semaphore, oneshot},
};

static POOLED: Semaphore = Semaphore::const_new(4);

/// The receiver gets an error if `work` panics, or the system has no thread to give.
pub(super) fn spawn<T: Send + 'static>(
    runtime: Handle,
    work: impl FnOnce() -> T + Send + 'static,
) -> oneshot::Receiver<T> {
    let (sender, receiver) = oneshot::channel();
    let work = move || drop(sender.send(work()));
    if let Ok(place) = POOLED.try_acquire() {
        runtime.spawn_blocking(move || {
            work();
            drop(place);
        });
    } else {
        let entered = move || {
            let _runtime = runtime.enter();
            work();
        };
        thread::Builder::new().name("cypherflow-live".into()).spawn(entered).ok();
    }
    receiver
}
