//! Ctrl-C: it asks work that can be cancelled to stop, and otherwise ends the process.

use std::{
    process,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::{Duration, Instant},
};

use tokio::sync::Notify;

use crate::error::Error;

/// How long cancelled work has to stop, before another Ctrl-C ends the process. Tools such as
/// `timeout` signal twice in a row, which must count as once.
pub(crate) const GRACE: Duration = Duration::from_secs(1);
/// What shells report for a process that SIGINT ended.
const INTERRUPTED: i32 = 130;

#[derive(Default)]
struct State {
    is_caught: AtomicBool,
    is_requested: Arc<AtomicBool>,
    requests: Notify,
}

/// Where requests to stop come from: Ctrl-C, or on a server a job's client.
#[derive(Clone, Default)]
pub(crate) struct Interrupts(Arc<State>);

impl Interrupts {
    /// Becomes the process's one listener for Ctrl-C, which has a thread of its own.
    pub fn listen(&self) {
        let (interrupts, mut requested_at) = (self.clone(), None);
        let handle = move || {
            let state = &interrupts.0;
            let is_repeat = state.is_requested.load(SeqCst);
            if is_repeat && requested_at.is_some_and(|at: Instant| at.elapsed() < GRACE) {
                return;
            }
            if is_repeat || !state.is_caught.load(SeqCst) {
                process::exit(INTERRUPTED);
            }
            requested_at = Some(Instant::now());
            interrupts.request();
        };
        // A handler that the service has set up itself stays.
        ctrlc::set_handler(handle).ok();
    }

    /// Takes the closing of standard output for Ctrl-C, which work that is idle would never notice.
    #[cfg(unix)]
    pub fn request_when_output_closes(&self) {
        use rustix::event::{PollFd, PollFlags, poll};
        let interrupts = self.clone();
        let wait = move || {
            let stdout = std::io::stdout();
            let mut output = [PollFd::new(&stdout, PollFlags::empty())];
            while poll(&mut output, None) == Err(rustix::io::Errno::INTR) {}
            // Again and again, since `catch` forgets what came before it.
            while output[0].revents().intersects(PollFlags::ERR | PollFlags::HUP) {
                interrupts.request();
                std::thread::sleep(Duration::from_millis(100));
            }
        };
        std::thread::Builder::new().name("output".into()).spawn(wait).ok();
    }

    pub fn request(&self) {
        self.0.is_requested.store(true, SeqCst);
        self.0.requests.notify_waiters();
    }

    /// Hears every request, even one made before.
    pub fn watch(&self) -> Interrupt<'_> {
        Interrupt(&self.0)
    }

    /// Turns Ctrl-C into a request to stop, until what is returned is dropped.
    pub fn catch(&self) -> Interrupt<'_> {
        self.0.is_requested.store(false, SeqCst);
        self.0.is_caught.store(true, SeqCst);
        self.watch()
    }
}

/// Tells one piece of work whether it should stop.
pub(crate) struct Interrupt<'a>(&'a State);

impl Interrupt<'_> {
    pub fn flag(&self) -> Arc<AtomicBool> {
        Arc::clone(&self.0.is_requested)
    }

    pub fn check(&self) -> Result<(), Error> {
        if self.0.is_requested.load(SeqCst) { Err(Error::Cancelled) } else { Ok(()) }
    }

    pub async fn wait(&self) {
        let request = self.0.requests.notified();
        if self.check().is_ok() {
            request.await;
        }
    }
}

impl Drop for Interrupt<'_> {
    fn drop(&mut self) {
        self.0.is_caught.store(false, SeqCst);
    }
}
