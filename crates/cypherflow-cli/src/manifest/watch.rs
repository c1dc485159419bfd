//! Notices when the files behind a version change, so that new code never runs under the old one.

use std::io;

use parking_lot::RwLock;

use super::survey::{Roots, Stamp, Survey};

pub(super) struct Watch {
    roots: Roots,
    /// The name and hash of each file, as it was when the manifest was loaded.
    pub hashes: Vec<(String, String)>,
    latest: RwLock<(Survey, Edition)>,
}

/// Goes up whenever a file is written, even to put it back. A process that has lived through that
/// may have read anything.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Edition(u64);

impl Watch {
    pub fn new(roots: Roots) -> io::Result<Self> {
        let survey = roots.survey()?;
        Ok(Self { roots, hashes: survey.hashes.clone(), latest: RwLock::new((survey, Edition(0))) })
    }

    /// The edition at the last check.
    pub fn edition(&self) -> Edition {
        self.latest.read().1
    }

    /// Fails if the files are not what they were. It reads them only if one has been touched.
    pub fn check(&self) -> Result<Edition, String> {
        let mut latest = self.latest.read();
        if !latest.0.files.iter().chain(&latest.0.folders).all(Stamp::holds) {
            drop(latest);
            let mut renewed = self.latest.write();
            let survey = self.roots.survey().map_err(|cause| format!("cannot read {cause}"))?;
            renewed.1.0 += u64::from(survey.files != renewed.0.files);
            renewed.0 = survey;
            latest = parking_lot::RwLockWriteGuard::downgrade(renewed);
        }
        let (then, now) = (&self.hashes, &latest.0.hashes);
        if then == now {
            return Ok(latest.1);
        }
        let lacks = |all: &[(String, String)], file| all.binary_search(file).is_err();
        let changed = then.iter().find(|file| lacks(now, file));
        let changed = changed.or_else(|| now.iter().find(|file| lacks(then, file)));
        Err(format!(
            "{} has changed since the tasks were loaded; start the program again to use it",
            changed.map_or("a file", |(name, _)| name)
        ))
    }
}
