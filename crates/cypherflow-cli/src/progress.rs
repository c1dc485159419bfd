//! A progress bar that stays out of the way of short work and of pipes.

use std::{
    fmt,
    io::{self, IsTerminal},
    sync::{
        Arc, Mutex, OnceLock, Weak,
        mpsc::{self, RecvTimeoutError},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use indicatif::{ProgressDrawTarget, ProgressStyle};
use serde::{Deserialize, Serialize};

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
    gauge: Gauge,
    /// The thread that draws, and a channel that it watches for its end.
    painter: Mutex<Option<(mpsc::Sender<()>, JoinHandle<()>)>>,
}

/// Refers to a bar without keeping it on the screen.
#[derive(Clone, Debug)]
pub(crate) struct WeakBar(Weak<Shared>);

/// How far work has got.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Reading {
    pub done: u64,
    pub total: Option<u64>,
}

type Measure = Box<dyn Fn() -> Reading + Send + Sync>;

/// What a bar shows: its own count, unless there is something to ask.
#[derive(Clone)]
struct Gauge {
    bar: indicatif::ProgressBar,
    measure: Arc<OnceLock<Measure>>,
}

impl ProgressBar {
    pub(crate) fn new(label: &str, total: Option<u64>, unit: Unit) -> Self {
        let gauge = Gauge::new(total);
        gauge.bar.set_prefix(label.to_owned());
        let painter = io::stderr().is_terminal().then(|| {
            let ((stop, stopped), gauge) = (mpsc::channel(), gauge.clone());
            let paint = move || {
                let (mut pause, bar) = (DELAY, &gauge.bar);
                while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                    gauge.refresh();
                    bar.set_style(style(unit, bar.length().is_some()));
                    if std::mem::replace(&mut pause, REFRESH) == DELAY {
                        bar.set_draw_target(ProgressDrawTarget::stderr());
                    }
                    bar.tick();
                }
            };
            (stop, thread::spawn(paint))
        });
        Self(Arc::new(Shared { gauge, painter: Mutex::new(painter) }))
    }

    /// A bar that is never drawn, though it can be read.
    pub(crate) fn hidden() -> Self {
        Self(Arc::new(Shared { gauge: Gauge::new(None), painter: Mutex::default() }))
    }

    /// From now on the bar asks `measure`. It takes only the first.
    pub(crate) fn follow(&self, measure: impl Fn() -> Reading + Send + Sync + 'static) {
        self.0.gauge.measure.set(Box::new(measure)).ok();
    }

    pub(crate) fn read(&self) -> Reading {
        let gauge = &self.0.gauge;
        gauge.refresh();
        Reading { done: gauge.bar.position(), total: gauge.bar.length() }
    }

    pub(crate) fn set(&self, reading: Reading) {
        self.0.gauge.set(reading);
    }

    /// Counts `count` more items as done.
    pub fn inc(&self, count: u64) {
        self.0.gauge.bar.inc(count);
    }

    /// Clears the bar for good.
    pub fn finish(&self) {
        self.0.finish();
    }

    pub(crate) fn set_total(&self, total: u64) {
        self.0.gauge.bar.set_length(total);
    }

    /// `bytes`, with what is read from it counted as done.
    pub(crate) fn counting<R: io::Read>(&self, bytes: R) -> indicatif::ProgressBarIter<R> {
        self.0.gauge.bar.wrap_read(bytes)
    }

    pub(crate) fn downgrade(&self) -> WeakBar {
        WeakBar(Arc::downgrade(&self.0))
    }
}

impl Gauge {
    fn new(total: Option<u64>) -> Self {
        let bar = indicatif::ProgressBar::with_draw_target(total, ProgressDrawTarget::hidden());
        Self { bar, measure: Arc::default() }
    }

    fn refresh(&self) {
        self.measure.get().into_iter().for_each(|measure| self.set(measure()));
    }

    fn set(&self, Reading { done, total }: Reading) {
        total.into_iter().for_each(|total| self.bar.set_length(total));
        self.bar.set_position(done);
    }
}

impl fmt::Debug for Gauge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.bar.fmt(f)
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
            self.gauge.bar.finish_and_clear();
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
