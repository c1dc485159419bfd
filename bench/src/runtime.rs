//! The one tokio runtime of a child process.

use std::sync::LazyLock;

use tokio::runtime::Runtime;

/// What `#[tokio::main]` would make: a worker for each core, and the caller on the main thread.
pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().expect("starting tokio"));
