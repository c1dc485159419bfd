//! A progress bar that stays out of the way of short work and of pipes.

use std::{
    io::{self, IsTerminal},
    sync::{
        Arc, Mutex, Weak,
        mpsc::{self, RecvTimeoutError},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use indicatif::{ProgressDrawTarget, ProgressStyle};

/// Work that ends sooner than this never shows a bar.
const DELAY: Duration = Duration::from_millis(400);
const REFRESH: Duration = Duration::from_millis(100);

/// What a bar counts.
#[derive(Clone, Copy)]
pub(crate) enum Unit {
    Items,
    /// Work whose amount means nothing to users, who see the fraction that is done.
    Steps,
}

/// Shows progress on standard error: only at a terminal, and only once the work has lasted a moment.
/// Clones share one bar, which is cleared when the last is dropped.
#[derive(Clone, Debug)]
pub struct ProgressBar(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    bar: indicatif::ProgressBar,
    /// The thread that draws, and a channel that it watches for its end.
    painter: Mutex<Option<(mpsc::Sender<()>, JoinHandle<()>)>>,
}

/// Refers to a bar without keeping it on the screen.
#[derive(Clone, Debug)]
pub(crate) struct WeakBar(Weak<Shared>);

impl ProgressBar {
    pub(crate) fn new(label: &str, total: Option<u64>, unit: Unit) -> Self {
        Self::start(label, total, unit, |_| {})
    }

    /// A bar that asks `measure` how many items are done, and how many there are if that is known.
    pub(crate) fn following(
        label: &str,
        measure: impl Fn() -> (u64, Option<u64>) + Send + 'static,
    ) -> Self {
        Self::start(label, None, Unit::Items, move |bar| {
            let (done, total) = measure();
            total.into_iter().for_each(|total| bar.set_length(total));
            bar.set_position(done);
        })
    }

    fn start(
        label: &str,
        total: Option<u64>,
        unit: Unit,
        update: impl Fn(&indicatif::ProgressBar) + Send + 'static,
    ) -> Self {
        let bar = indicatif::ProgressBar::with_draw_target(total, ProgressDrawTarget::hidden())
            .with_prefix(label.to_owned());
        let painter = io::stderr().is_terminal().then(|| {
            let ((stop, stopped), bar) = (mpsc::channel(), bar.clone());
            let paint = move || {
                let mut pause = DELAY;
                while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                    update(&bar);
                    bar.set_style(style(unit, bar.length().is_some()));
                    if std::mem::replace(&mut pause, REFRESH) == DELAY {
                        bar.set_draw_target(ProgressDrawTarget::stderr());
                    }
                    bar.tick();
                }
            };
            (stop, thread::spawn(paint))
        });
        Self(Arc::new(Shared { bar, painter: Mutex::new(painter) }))
    }

    /// Counts `count` more items as done.
    pub fn inc(&self, count: u64) {
        self.0.bar.inc(count);
    }

    /// Clears the bar for good.
    pub fn finish(&self) {
        self.0.finish();
    }

    pub(crate) fn set_total(&self, total: u64) {
        self.0.bar.set_length(total);
    }

    /// `bytes`, with what is read from it counted as done.
    pub(crate) fn counting<R: io::Read>(&self, bytes: R) -> indicatif::ProgressBarIter<R> {
        self.0.bar.wrap_read(bytes)
    }

    pub(crate) fn downgrade(&self) -> WeakBar {
        WeakBar(Arc::downgrade(&self.0))
    }
}

impl WeakBar {
    pub fn finish(&self) {
        self.0.upgrade().iter().for_each(|shared| shared.finish());
    }
}

impl Shared {
    fn finish(&self) {
        if let Some((stop, painter)) = self.painter.lock().ok().and_then(|mut held| held.take()) {
            drop(stop);
            painter.join().ok();
            self.bar.finish_and_clear();
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.finish();
    }
}

fn style(unit: Unit, has_total: bool) -> ProgressStyle {
    let template = match (unit, has_total) {
        (Unit::Items, true) => "{prefix} {bar:30} {human_pos}/{human_len} {elapsed}",
        (Unit::Steps, true) => "{prefix} {bar:30} {percent}% {elapsed}",
        (Unit::Items, false) => "{prefix} {spinner} {human_pos} {elapsed}",
        (Unit::Steps, false) => "{prefix} {spinner} {elapsed}",
    };
    ProgressStyle::with_template(template).expect("the templates above are valid")
}
