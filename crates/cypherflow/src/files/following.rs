//! Finding out whether the paths and globs that were read would now give other values.
//!
//! This polls. Notifications from the system miss network and container mounts, the targets of links
//! and folders that are yet to be made, and their number is limited. A look lists the globs' folders
//! and takes each file's stamp. It hashes only files whose stamps are new, and stores nothing.

use std::{
    io::{self, Read},
    time::{Duration, Instant, SystemTime},
};

use blake3::{Hash, Hasher};
use cap_std::fs::Metadata;
use cypherflow_store::Stop;
use foldhash::HashMap;

use super::{
    File, FileError,
    access::{Access, is_no_match},
    glob,
    reading::{Answer, Reading, Wanted},
    root::LastFolder,
};

/// Files that keep changing count as changed after this long.
const MAX_UNREST: Duration = Duration::from_secs(1);
/// The coarsest clock of a file system. A second write within one tick leaves the stamp as it was.
const TICK: Duration = Duration::from_secs(2);
/// How many bytes are hashed before asking whether to stop.
const STRETCH: u64 = 4 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Finding {
    Same,
    /// They differ, but may be in the middle of being written.
    Changing,
    Changed,
}

#[derive(Default)]
pub(crate) struct Follower {
    /// The fingerprint of each answer that was given.
    given: HashMap<Wanted, Hash>,
    /// That of all the differences at the last look, and since when there have been any.
    unrest: Option<(Hash, Instant)>,
    contents: Contents,
}

impl Follower {
    /// Makes ready for another [`Reading`].
    pub fn restart(&mut self) {
        (self.given, self.unrest) = Default::default();
    }

    /// Also gives the time that went into hashing, which the next look will not need.
    pub fn look(&mut self, reading: &Reading, stop: Stop) -> (Finding, Duration) {
        let (mut differences, contents) = (Hasher::new(), &mut self.contents);
        (contents.look, contents.hashing) = (contents.look + 1, Duration::ZERO);
        for (wanted, answer) in reading.answers() {
            let now = contents.fingerprint(reading, &wanted, stop);
            let now = now.unwrap_or_else(|error| blake3::hash(error.to_string().as_bytes()));
            let given = || fingerprint_of(&answer).unwrap_or(now);
            if now != *self.given.entry(wanted).or_insert_with(given) {
                differences.update(now.as_bytes());
            }
        }
        contents.known.retain(|_, known| known.look == contents.look);

        let (all, before) = (differences.finalize(), self.unrest.take());
        let finding = match before {
            _ if differences.count() == 0 => Finding::Same,
            Some((last, since)) if last == all || since.elapsed() >= MAX_UNREST => Finding::Changed,
            _ => {
                self.unrest = Some((all, before.map_or_else(Instant::now, |it| it.1)));
                Finding::Changing
            }
        };
        (finding, contents.hashing)
    }
}

/// `None` if the answer says nothing about the files.
fn fingerprint_of(answer: &Answer) -> Option<Hash> {
    match answer {
        Answer::Found(value) => {
            let mut all = Hasher::new();
            for file in File::all_in(value) {
                add(&mut all, file.path().unwrap_or_default(), file.blob.digest);
            }
            Some(all.finalize())
        }
        Answer::Unreadable(why) => Some(blake3::hash(why.as_bytes())),
        Answer::GivenUp(_) => None,
    }
}

fn add(all: &mut Hasher, path: &str, digest: Hash) {
    all.update(path.as_bytes()).update(&[0]).update(digest.as_bytes());
}

/// The digests of the files that the last look met.
#[derive(Default)]
struct Contents {
    known: HashMap<String, Known>,
    look: u64,
    hashing: Duration,
}

struct Known {
    stamp: Stamp,
    digest: Hash,
    /// When to hash it once more, if it was hashed within a tick of being written.
    doubt: Option<Instant>,
    look: u64,
}

impl Contents {
    fn fingerprint(
        &mut self,
        reading: &Reading,
        wanted: &Wanted,
        stop: Stop,
    ) -> Result<Hash, FileError> {
        let access = &reading.intake(wanted, stop)?.access;
        let (mut all, last) = (Hasher::new(), &mut LastFolder::default());
        match wanted {
            Wanted::Path(path) => {
                let digest = self.digest(access, path, last, stop);
                add(&mut all, path, digest.map_err(FileError::at(path))?);
            }
            Wanted::Glob(pattern) => {
                for path in glob::candidates(access, pattern, stop)? {
                    match self.digest(access, &path, last, stop) {
                        Err(cause) if is_no_match(&cause) => {}
                        digest => add(&mut all, &path, digest.map_err(FileError::at(&path))?),
                    }
                }
            }
        }
        Ok(all.finalize())
    }

    fn digest(
        &mut self,
        access: &Access,
        path: &str,
        last: &mut LastFolder,
        stop: Stop,
    ) -> io::Result<Hash> {
        let mut waited_for = None;
        if let Some(known) = self.known.get_mut(path)
            && access.metadata(path).is_ok_and(|now| Stamp::of(&now) == known.stamp)
        {
            if known.doubt.is_none_or(|until| Instant::now() < until) {
                known.look = self.look;
                return Ok(known.digest);
            }
            waited_for = Some(known.stamp);
        }
        let (began, source) = (Instant::now(), access.open(path, last)?);
        let (stamp, mut hasher) = (Stamp::of(&Metadata::from_file(&source)?), Hasher::new());
        let doubt = (waited_for != Some(stamp) && !stamp.is_old()).then(|| Instant::now() + TICK);
        while io::copy(&mut (&source).take(STRETCH), &mut hasher)? == STRETCH {
            if stop() {
                return Err(io::ErrorKind::Interrupted.into());
            }
        }
        let digest = hasher.finalize();
        self.known.insert(path.into(), Known { stamp, digest, doubt, look: self.look });
        self.hashing += began.elapsed();
        Ok(digest)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Stamp {
    inode: u64,
    size: u64,
    modified: Option<SystemTime>,
    /// On Unix, the time of the last change of any kind, which no program can set.
    changed: Option<SystemTime>,
}

impl Stamp {
    fn of(metadata: &Metadata) -> Self {
        let modified = metadata.modified().ok().map(cap_std::time::SystemTime::into_std);
        #[cfg(unix)]
        let (inode, changed) = {
            use cap_std::fs::MetadataExt;
            let since = Duration::from_secs(metadata.ctime().unsigned_abs())
                .saturating_add(Duration::from_nanos(metadata.ctime_nsec().unsigned_abs()));
            (metadata.ino(), SystemTime::UNIX_EPOCH.checked_add(since))
        };
        #[cfg(not(unix))]
        let (inode, changed) = (0, modified);
        Self { inode, size: metadata.len(), modified, changed }
    }

    fn is_old(&self) -> bool {
        self.changed.and_then(|changed| changed.elapsed().ok()).is_some_and(|age| age > TICK)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{WorkingFolder, files::access::Reach};

    #[test]
    fn a_file_is_hashed_once_more_after_its_tick_and_then_only_when_its_stamp_changes() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let path = file.path().to_str().unwrap();
        let access = Access::new(Reach::Anywhere, &WorkingFolder::Default, || None).unwrap();
        let digest = |contents: &mut Contents| {
            contents.digest(&access, path, &mut LastFolder::default(), &|| false).unwrap()
        };
        let (contents, stale) = (&mut Contents::default(), blake3::hash(b"stale"));
        digest(contents);

        let known = contents.known.get_mut(path).unwrap();
        (known.digest, known.doubt) = (stale, Some(Instant::now()));
        assert_eq!(digest(contents), blake3::hash(b""));
        contents.known.get_mut(path).unwrap().digest = stale;
        assert_eq!(digest(contents), stale);
        std::fs::write(path, "new").unwrap();
        assert_eq!(digest(contents), blake3::hash(b"new"));
    }
}
