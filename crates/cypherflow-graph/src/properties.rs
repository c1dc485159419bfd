use std::{
    cmp::Ordering,
    fmt,
    hash::{Hash, Hasher},
    ops::Deref,
    sync::Arc,
};

use crate::{
    GraphError, Map, Symbol, Value,
    value::{order_entries, write_entries},
};

/// One entry of [`Properties`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Property {
    /// Its name.
    pub key: Symbol,
    /// Its value, which is not null.
    pub value: Value,
}

/// The properties of a node or relationship: sorted by key, never null, and cheap to clone.
///
/// Equality is identity, as it is for [`Value`].
///
/// ```
/// use cypherflow_graph::{Properties, Value};
///
/// let mut properties = Properties::from([("b", 2), ("a", 1)]);
/// properties.set("b", Value::Null);
/// assert_eq!(properties.to_string(), "{a: 1}");
/// ```
#[derive(Clone, Default)]
pub struct Properties(Entries);

#[derive(Default)]
enum Entries {
    #[default]
    None,
    One(Property),
    Many(Arc<[Property]>),
}

/// By hand, so that the commonest case is inlined and passes through no temporary.
impl Clone for Entries {
    #[inline(always)]
    fn clone(&self) -> Self {
        match self {
            Self::None => Self::None,
            &Self::One(Property { key, value: Value::Integer(integer) }) => {
                Self::One(Property { key, value: Value::Integer(integer) })
            }
            Self::One(only) => Self::One(only.clone()),
            Self::Many(all) => Self::Many(Arc::clone(all)),
        }
    }
}

const _: () = assert!(size_of::<Properties>() <= 24);

/// Up to this many entries, comparing every key's pointer beats a binary search on text.
const LINEAR_SEARCH: usize = 32;

impl Properties {
    /// No properties.
    pub const fn new() -> Self {
        Self(Entries::None)
    }

    /// One property, or none if `value` is null.
    #[inline]
    pub fn one(key: Symbol, value: Value) -> Self {
        if value.is_null() { Self::new() } else { Self(Entries::One(Property { key, value })) }
    }

    /// The entries of a map from outside, unless there is [no room](Symbol::try_new) for its keys.
    pub fn try_from_map(map: &Map) -> Result<Self, GraphError> {
        map.iter().map(|(key, value)| Ok((Symbol::try_new(key)?, value.clone()))).collect()
    }

    fn from_sorted(mut entries: Vec<Property>) -> Self {
        if entries.len() > 1 {
            return Self(Entries::Many(entries.into()));
        }
        entries.pop().map_or_else(Self::new, |Property { key, value }| Self::one(key, value))
    }

    /// The value under `key`.
    #[inline]
    pub fn get(&self, key: Symbol) -> Option<&Value> {
        match &self.0 {
            Entries::None => None,
            Entries::One(only) => (only.key == key).then_some(&only.value),
            Entries::Many(all) if all.len() <= LINEAR_SEARCH => {
                all.iter().find(|entry| entry.key == key).map(|entry| &entry.value)
            }
            Entries::Many(_) => self.named(key.as_str()),
        }
    }

    /// The value under the key with this text, without interning it.
    #[inline]
    pub fn named(&self, key: &str) -> Option<&Value> {
        if self.len() <= 4 {
            return self.iter().find(|entry| entry.key.as_str() == key).map(|entry| &entry.value);
        }
        self.binary_search_by(|entry| entry.key.as_str().cmp(key)).ok().map(|at| &self[at].value)
    }

    /// Sets one property; null removes it.
    pub fn set(&mut self, key: impl Into<Symbol>, value: impl Into<Value>) {
        let (key, value) = (key.into(), value.into());
        if self.iter().all(|entry| entry.key == key) {
            *self = Self::one(key, value);
        } else {
            self.extend([(key, value)]);
        }
    }

    /// Copies of the keys and values, to collect into other properties.
    #[inline]
    pub fn pairs(&self) -> impl Iterator<Item = (Symbol, Value)> {
        self.iter().map(|Property { key, value }| (*key, value.clone()))
    }

    /// The properties as a map value.
    pub fn to_map(&self) -> Map {
        self.iter().map(|Property { key, value }| (key.as_str().into(), value.clone())).collect()
    }

    /// Compares two sets of properties as `ORDER BY` compares maps.
    pub fn order(&self, other: &Self) -> Ordering {
        order_entries(self.named_entries(), other.named_entries())
    }

    /// Checks that every value can be kept in a graph.
    #[inline]
    pub fn check_storable(&self) -> Result<(), GraphError> {
        self.iter().try_for_each(|Property { key, value }| {
            value.unstorable().map_or(Ok(()), |why| Err(GraphError::Unstorable { key: *key, why }))
        })
    }

    pub(crate) fn named_entries(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> + Clone {
        self.iter().map(|Property { key, value }| (key.as_str(), value))
    }
}

impl Deref for Properties {
    type Target = [Property];

    #[inline]
    fn deref(&self) -> &[Property] {
        match &self.0 {
            Entries::None => &[],
            Entries::One(one) => std::slice::from_ref(one),
            Entries::Many(many) => many,
        }
    }
}

/// The last value of a repeated key wins, and null leaves the key out.
impl<K: Into<Symbol>, V: Into<Value>> FromIterator<(K, V)> for Properties {
    #[inline]
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let property = |(key, value): (K, V)| Property { key: key.into(), value: value.into() };
        let mut entries = entries.into_iter().map(property);
        let Some(first) = entries.next() else { return Self::new() };
        let Some(second) = entries.next() else { return Self::one(first.key, first.value) };
        let mut entries: Vec<Property> = [first, second].into_iter().chain(entries).collect();
        entries.sort_by_key(|entry| entry.key);
        entries.dedup_by(|later, earlier| {
            let repeated = later.key == earlier.key;
            if repeated {
                std::mem::swap(later, earlier);
            }
            repeated
        });
        entries.retain(|entry| !entry.value.is_null());
        Self::from_sorted(entries)
    }
}

impl<K: Into<Symbol>, V: Into<Value>> Extend<(K, V)> for Properties {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
        let added = entries.into_iter().map(|(key, value)| (key.into(), value.into()));
        *self = self.pairs().chain(added).collect();
    }
}

impl<K: Into<Symbol>, V: Into<Value>, const N: usize> From<[(K, V); N]> for Properties {
    #[inline]
    fn from(entries: [(K, V); N]) -> Self {
        entries.into_iter().collect()
    }
}

impl From<()> for Properties {
    fn from((): ()) -> Self {
        Self::new()
    }
}

impl From<&Map> for Properties {
    fn from(map: &Map) -> Self {
        map.iter().map(|(key, value)| (key.as_str(), value.clone())).collect()
    }
}

impl PartialEq for Properties {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(&**self, &**other) || **self == **other
    }
}

impl Eq for Properties {}

impl Hash for Properties {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}

impl fmt::Display for Properties {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_entries(f, self.named_entries())
    }
}

impl fmt::Debug for Properties {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The properties of a relationship, in one word, because most relationships have none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct RelProperties(Option<Arc<Properties>>);

impl RelProperties {
    #[inline]
    pub fn new(properties: Properties) -> Self {
        Self((!properties.is_empty()).then(|| Arc::new(properties)))
    }

    #[inline]
    pub fn get(&self) -> &Properties {
        static NONE: Properties = Properties::new();
        self.0.as_deref().unwrap_or(&NONE)
    }
}
