use std::{
    fmt,
    hash::{Hash, Hasher},
    ops::Deref,
    ptr,
    sync::LazyLock,
};

use dashmap::DashMap;
use smallvec::SmallVec;

use crate::{GraphError, Symbol, name_budget, value::Name};

/// An interned set of names, sorted by text: the labels of a node.
///
/// ```
/// use cypherflow_graph::Labels;
///
/// let labels = Labels::from_iter(["Prime", "Number"]);
/// assert_eq!(labels, Labels::from("Number").with("Prime".into()));
/// assert_eq!(labels.to_string(), ":Number:Prime");
/// ```
#[derive(Clone, Copy)]
pub struct Labels(&'static Set);

/// Keeps [`Labels`] one word wide.
struct Set(&'static [Symbol]);

static EMPTY: Set = Set(&[]);
static SETS: LazyLock<DashMap<&'static [Symbol], Labels, foldhash::fast::RandomState>> =
    LazyLock::new(DashMap::default);

impl Labels {
    fn intern(sorted: &[Symbol]) -> Self {
        if sorted.is_empty() {
            return Self::default();
        }
        if let Some(known) = SETS.get(sorted) {
            return *known;
        }
        name_budget::spend(size_of_val(sorted));
        let names: &'static [Symbol] = Box::leak(sorted.into());
        *SETS.entry(names).or_insert_with(|| Self(Box::leak(Box::new(Set(names)))))
    }

    /// A set from outside, unless it is new and the process has [too many names](Symbol::try_new).
    pub fn try_new(names: impl IntoIterator<Item = Symbol>) -> Result<Self, GraphError> {
        let names = sorted(names);
        // There are no more sets of one than there are names.
        if let Err(error) = name_budget::check(size_of_val(&*names))
            && names.len() > 1
            && !SETS.contains_key(&*names)
        {
            return Err(error);
        }
        Ok(Self::intern(&names))
    }

    /// Whether `label` is in the set.
    #[inline]
    pub fn has(self, label: Symbol) -> bool {
        self.0.0.contains(&label)
    }

    /// Whether every label of `others` is in the set.
    #[inline]
    pub fn has_all(self, others: Labels) -> bool {
        self == others || others.iter().all(|&label| self.has(label))
    }

    /// The set with `label` in it.
    #[must_use]
    pub fn with(self, label: Symbol) -> Self {
        self.iter().copied().chain([label]).collect()
    }

    /// The set without `label`.
    #[must_use]
    pub fn without(self, label: Symbol) -> Self {
        self.iter().copied().filter(|&kept| kept != label).collect()
    }
}

impl Default for Labels {
    fn default() -> Self {
        Self(&EMPTY)
    }
}

impl Deref for Labels {
    type Target = [Symbol];

    #[inline]
    fn deref(&self) -> &[Symbol] {
        self.0.0
    }
}

impl<S: Into<Symbol>> FromIterator<S> for Labels {
    fn from_iter<I: IntoIterator<Item = S>>(names: I) -> Self {
        Self::intern(&sorted(names.into_iter().map(Into::into)))
    }
}

fn sorted(names: impl IntoIterator<Item = Symbol>) -> SmallVec<[Symbol; 4]> {
    let mut names: SmallVec<_> = names.into_iter().collect();
    names.sort_unstable();
    names.dedup();
    names
}

impl From<Symbol> for Labels {
    fn from(label: Symbol) -> Self {
        Self::intern(&[label])
    }
}

impl From<&str> for Labels {
    fn from(label: &str) -> Self {
        Symbol::new(label).into()
    }
}

impl PartialEq for Labels {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.0, other.0)
    }
}

impl Eq for Labels {}

impl Hash for Labels {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_usize(ptr::from_ref(self.0).addr());
    }
}

impl fmt::Display for Labels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iter().try_for_each(|label| write!(f, ":{}", Name(label.as_str())))
    }
}

impl fmt::Debug for Labels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.0.0, f)
    }
}
