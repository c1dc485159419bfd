//! Versions of a fact, and the conditions on them.

use std::{fmt, str::FromStr};

use cypherflow_graph::{Record, encoding::Encoder};

/// A digest of a fact's labels and properties. It changes when they do, by whichever way in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Version(u128);

impl Version {
    pub(super) fn of(record: &Record) -> Self {
        let (mut encoded, mut digest) = (Vec::with_capacity(256), [0; 16]);
        encoded.put_record(record);
        digest.copy_from_slice(&blake3::hash(&encoded).as_bytes()[..16]);
        Self(u128::from_be_bytes(digest))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl FromStr for Version {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        u128::from_str_radix(text, 16).map(Self)
    }
}

/// Versions that a key may have. A key that is absent has none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Versions {
    /// Whichever it has.
    Any,
    /// One of these.
    Among(Vec<Version>),
}

impl Versions {
    /// Whether a key with this version has one of them.
    pub fn include(&self, version: Option<Version>) -> bool {
        version.is_some_and(|version| match self {
            Self::Any => true,
            Self::Among(versions) => versions.contains(&version),
        })
    }
}

/// What must be true of a key for a write to go ahead. It is checked atomically with the write.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Condition {
    /// It has one of these versions.
    pub if_match: Option<Versions>,
    /// It has none of these.
    pub if_none_match: Option<Versions>,
}

impl Condition {
    pub(super) fn holds(&self, record: Option<&Record>) -> bool {
        let version = || record.map(Version::of);
        self.if_match.iter().all(|wanted| wanted.include(version()))
            && !self.if_none_match.iter().any(|unwanted| unwanted.include(version()))
    }
}

/// The key still has this version.
impl From<Version> for Condition {
    fn from(version: Version) -> Self {
        Self { if_match: Some(Versions::Among(vec![version])), if_none_match: None }
    }
}
