//! The files that calls and replies name.

use std::time::Duration;

use cypherflow::{File, FileError, Files};

/// How long a worker keeps its copy of a file that it does not use.
const KEPT: Duration = Duration::from_secs(10 * 60);

/// [Shares](Files::share) or [fetches](Files::fetch) files, off the async threads.
pub(super) async fn transfer(
    how: fn(&Files, &[File]) -> Result<(), FileError>,
    store: &Files,
    files: Vec<File>,
) -> Result<(), String> {
    if files.is_empty() {
        return Ok(());
    }
    let store = store.clone();
    let done = tokio::task::spawn_blocking(move || how(&store, &files)).await;
    done.map_err(|error| error.to_string())?.map_err(|error| error.to_string())
}

pub(super) async fn keep_evicting(store: Files) {
    loop {
        tokio::time::sleep(KEPT / 10).await;
        let store = store.clone();
        if let Ok(Err(error)) = tokio::task::spawn_blocking(move || store.evict(KEPT)).await {
            tracing::warn!(%error, "cannot remove unused files");
        }
    }
}
