use std::{cmp::Ordering, fmt};

use ustr::Ustr;

use crate::{GraphError, name_budget};

/// An interned name: a label, a relationship type or a property key.
///
/// Comparing or hashing one costs as much as it does for an integer. Symbols sort by their text and
/// live as long as the process.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Symbol(Ustr);

impl Symbol {
    /// Interns a name of the program's own, or one that is stored already.
    pub fn new(name: &str) -> Self {
        Self::existing(name).unwrap_or_else(|| {
            name_budget::spend(name.len());
            Self(Ustr::from(name))
        })
    }

    /// Interns a name from outside, unless it is new and the process has too many.
    pub fn try_new(name: &str) -> Result<Self, GraphError> {
        let new = || name_budget::check(name.len()).map(|()| Self::new(name));
        Self::existing(name).map_or_else(new, Ok)
    }

    /// The symbol for `name`, if anything has interned it. No graph uses a name that has none.
    pub fn existing(name: &str) -> Option<Self> {
        Ustr::from_existing(name).map(Self)
    }

    /// The name.
    #[inline]
    pub fn as_str(self) -> &'static str {
        self.0.as_str()
    }
}

impl From<&str> for Symbol {
    fn from(name: &str) -> Self {
        Self::new(name)
    }
}

impl From<String> for Symbol {
    fn from(name: String) -> Self {
        Self::new(&name)
    }
}

impl Ord for Symbol {
    fn cmp(&self, other: &Self) -> Ordering {
        if self == other { Ordering::Equal } else { self.as_str().cmp(other.as_str()) }
    }
}

impl PartialOrd for Symbol {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl fmt::Debug for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}
