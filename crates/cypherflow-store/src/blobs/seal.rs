//! Telling from its metadata alone that nothing has touched a blob since it was last hashed.
//!
//! Sealing sets a file's time of modification to [`LAG`] before now. The system sets its time of
//! change to now, and lets no program choose that one. Any later write, even one that puts the time
//! of modification back, alters the distance between the two. So there is no index to keep.

use std::{
    fs::{File, Metadata},
    time::{Duration, SystemTime},
};

const LAG: Duration = Duration::from_secs(60);

/// A failure only means that the blob is hashed again when it is next checked.
pub(super) fn seal(file: &File) {
    file.set_modified(SystemTime::now() - LAG).ok();
}

#[cfg(unix)]
pub(super) fn is_sealed(metadata: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    /// In nanoseconds. The clock that stamps files can be a tick of 10 ms behind.
    const TOLERANCE: std::ops::RangeInclusive<i128> = -12_000_000..=1_000_000;
    let nanos = |seconds, nanos| i128::from(seconds) * 1_000_000_000 + i128::from(nanos);
    let changed = nanos(metadata.ctime(), metadata.ctime_nsec());
    let modified = nanos(metadata.mtime(), metadata.mtime_nsec());
    TOLERANCE.contains(&(changed - modified - LAG.as_nanos() as i128))
}

#[cfg(not(unix))]
pub(super) fn is_sealed(_: &Metadata) -> bool {
    false
}

#[cfg(all(test, unix))]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_seal_lasts_until_a_write() {
        let mut file = tempfile::tempfile().unwrap();
        let holds = |file: &File| is_sealed(&file.metadata().unwrap());
        assert!(!holds(&file));
        // A thread that loses its core in mid-call makes no seal.
        assert!((0..1000).any(|_| {
            seal(&file);
            holds(&file)
        }));
        file.write_all(b"x").unwrap();
        assert!(!holds(&file));
    }
}
