use std::{borrow::Cow, fmt};

use cypherflow_graph::Value;
use foldhash::HashMap;

/// Up to this many parameters, comparing names beats hashing them.
const FEW: usize = 16;

type Name = Cow<'static, str>;

/// The values of a statement's `$parameters`, in the order in which they were first given.
///
/// ```
/// use cypherflow_query::Params;
///
/// let mut params = Params::from([("low", 1), ("high", 9)]);
/// params.insert("low", 2.5);
/// assert_eq!(params.get("low"), Some(&2.5.into()));
/// assert_eq!(params.len(), 2);
/// ```
#[derive(Clone, Default)]
pub struct Params {
    entries: Vec<(Name, Value)>,
    /// The positions of the entries after the first [`FEW`].
    later: Option<Box<HashMap<Name, usize>>>,
}

impl Params {
    /// No parameters.
    pub const fn new() -> Self {
        Self { entries: Vec::new(), later: None }
    }

    /// The value of `name`.
    #[inline]
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.position(name).map(|at| &self.entries[at].1)
    }

    /// Sets `name`, replacing any earlier value.
    #[inline]
    pub fn insert(&mut self, name: impl Into<Cow<'static, str>>, value: impl Into<Value>) {
        let (name, value) = (name.into(), value.into());
        if let Some(at) = self.position(&name) {
            self.entries[at].1 = value;
            return;
        }
        if self.entries.len() >= FEW {
            self.later.get_or_insert_default().insert(name.clone(), self.entries.len());
        }
        self.entries.push((name, value));
    }

    /// Every name and value.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> {
        self.entries.iter().map(|(name, value)| (&**name, value))
    }

    /// How many parameters there are.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    #[inline]
    fn position(&self, name: &str) -> Option<usize> {
        let early = self.entries.iter().take(FEW).position(|entry| entry.0 == name);
        early.or_else(|| self.later.as_ref()?.get(name).copied())
    }
}

impl<K: Into<Cow<'static, str>>, V: Into<Value>> Extend<(K, V)> for Params {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
        let entries = entries.into_iter();
        self.entries.reserve(entries.size_hint().0);
        entries.for_each(|(name, value)| self.insert(name, value));
    }
}

impl<K: Into<Cow<'static, str>>, V: Into<Value>> FromIterator<(K, V)> for Params {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut params = Self::new();
        params.extend(entries);
        params
    }
}

impl<K: Into<Cow<'static, str>>, V: Into<Value>, const N: usize> From<[(K, V); N]> for Params {
    fn from(entries: [(K, V); N]) -> Self {
        entries.into_iter().collect()
    }
}

impl PartialEq for Params {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().all(|(name, value)| other.get(name) == Some(value))
    }
}

impl fmt::Debug for Params {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
