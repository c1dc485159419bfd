//! The version of a task that does not pin one.

use std::{fs::File, io, sync::LazyLock};

/// A hash of the running program. If that cannot be read, a value that no other process has, since
/// computing again is safe and reusing is not.
pub(super) fn of_this_program() -> &'static str {
    static VERSION: LazyLock<String> = LazyLock::new(|| match hash_program() {
        Ok(hash) => format!("build-{}", &hash.to_hex()[..16]),
        Err(error) => {
            tracing::warn!(%error, "cannot read this program; unpinned tasks will start afresh");
            format!("process-{:016x}", crate::random())
        }
    });
    &VERSION
}

fn hash_program() -> io::Result<blake3::Hash> {
    // On Linux this is the code that is running, even if a new build has replaced the file.
    let program = File::open("/proc/self/exe").or_else(|_| File::open(std::env::current_exe()?))?;
    Ok(blake3::Hasher::new().update_reader(program)?.finalize())
}
