//! Tasks and parsers that are programs: long-lived processes that exchange lines of JSON.

mod answer;
mod call;
mod group;
mod parser;
mod pool;
mod process;
mod program;
mod task;

pub(super) use parser::{CommandParser, parser};
pub(super) use pool::Pool;
pub(super) use task::task;

/// Does blocking work on another thread. It is not stopped by dropping the future.
async fn aside<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, String> {
    // The engine's first poll of a future may be on any thread; later ones are in the runtime.
    if tokio::runtime::Handle::try_current().is_err() {
        tokio::task::yield_now().await;
    }
    tokio::task::spawn_blocking(work).await.map_err(|error| error.to_string())
}
