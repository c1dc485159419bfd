//! Cypher's ways to compare values: equality, comparability, orderability and equivalence.

use std::{
    cmp::Ordering,
    hash::{Hash, Hasher},
};

use super::{Value, float_bits};
use crate::{Hop, Map, NodeId, PathRef, RelId};

impl Value {
    /// Cypher's `=`. `None` stands for null.
    #[inline]
    pub fn equals(&self, other: &Self) -> Option<bool> {
        match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => Some(a == b),
            (Self::String(a), Self::String(b)) => Some(a == b),
            _ => self.equals_in_general(other),
        }
    }

    fn equals_in_general(&self, other: &Self) -> Option<bool> {
        match (self, other) {
            (Self::Null, _) | (_, Self::Null) => None,
            (Self::List(a), Self::List(b)) if a.len() == b.len() => all_equal(a.iter().zip(&**b)),
            (Self::Map(a), Self::Map(b)) if a.keys().eq(b.keys()) => {
                all_equal(a.values().zip(b.values()))
            }
            (Self::List(_) | Self::Map(_), _) => Some(false),
            _ => Some(!self.is_nan() && self.order(other).is_eq()),
        }
    }

    /// Cypher's `<`, `<=`, `>` and `>=`. The outer `None` stands for null: the values cannot be
    /// compared. The inner `None` means that NaN is involved, which makes all four false.
    #[inline]
    pub fn compare(&self, other: &Self) -> Option<Option<Ordering>> {
        match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => Some(Some(a.cmp(b))),
            (Self::Integer(_) | Self::Float(_), Self::Integer(_) | Self::Float(_)) => {
                Some((!self.is_nan() && !other.is_nan()).then(|| self.order(other)))
            }
            (Self::String(a), Self::String(b)) => Some(Some(a.cmp(b))),
            (Self::Boolean(a), Self::Boolean(b)) => Some(Some(a.cmp(b))),
            (Self::List(a), Self::List(b)) => compare_lists(a, b),
            _ => None,
        }
    }

    /// The total order of `ORDER BY`. Values that it finds equal are one for `DISTINCT` and grouping.
    #[inline]
    pub fn order(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => a.cmp(b),
            (Self::NodeRef(a), Self::NodeRef(b)) => a.cmp(b),
            _ => self.order_in_general(other),
        }
    }

    fn order_in_general(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Boolean(a), Self::Boolean(b)) => a.cmp(b),
            (Self::Integer(a), Self::Float(b)) => order_mixed(*a, *b),
            (Self::Float(a), Self::Integer(b)) => order_mixed(*b, *a).reverse(),
            (Self::Float(a), Self::Float(b)) => {
                a.partial_cmp(b).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()))
            }
            (Self::String(a), Self::String(b)) => a.cmp(b),
            (Self::List(a), Self::List(b)) => {
                first_difference(a.iter().zip(&**b)).then(a.len().cmp(&b.len()))
            }
            (Self::Map(a), Self::Map(b)) => order_entries(entries(a), entries(b)),
            _ => self.rank().cmp(&other.rank()).then_with(|| self.element().cmp(&other.element())),
        }
    }

    /// Hashes the value so that values which [`order`](Self::order) finds equal hash alike.
    #[inline]
    pub fn hash_equivalent<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Integer(integer) => state.write_i64(*integer),
            Self::Float(float) if order_mixed(*float as i64, *float).is_eq() => {
                state.write_i64(*float as i64);
            }
            Self::Float(float) => state.write_u64(float_bits(*float)),
            Self::NodeRef(node) => state.write_u64(node.0),
            Self::Node(node) => state.write_u64(node.id.0),
            Self::Null | Self::Boolean(_) | Self::String(_) => self.hash(state),
            Self::List(items) => {
                state.write_usize(items.len());
                items.iter().for_each(|item| item.hash_equivalent(state));
            }
            Self::Map(map) => map.iter().for_each(|(key, value)| {
                key.hash(state);
                value.hash_equivalent(state);
            }),
            _ => self.element().hash(state),
        }
    }

    fn is_nan(&self) -> bool {
        matches!(self, Self::Float(float) if float.is_nan())
    }

    fn rank(&self) -> u8 {
        match self {
            Self::Map(_) => 0,
            Self::Node(_) | Self::NodeRef(_) => 1,
            Self::Relationship(_) | Self::RelRef(_) => 2,
            Self::List(_) => 3,
            Self::Path(_) | Self::PathRef(_) => 4,
            Self::String(_) => 5,
            Self::Boolean(_) => 6,
            Self::Integer(_) | Self::Float(_) => 7,
            Self::Null => 8,
        }
    }

    /// A copy of an element compares as the reference to it does.
    fn element(&self) -> Option<Element> {
        Some(match self {
            Self::NodeRef(node) => Element::Node(*node),
            Self::Node(node) => Element::Node(node.id),
            Self::RelRef(rel) => Element::Rel(*rel),
            Self::Relationship(rel) => Element::Rel(rel.id),
            Self::PathRef(path) => Element::Path(PathRef::clone(path)),
            Self::Path(path) => {
                let (start, rest) = path.nodes.split_first()?;
                let steps = path.relationships.iter().zip(rest);
                let hops = steps.map(|(rel, node)| Hop { rel: rel.id, node: node.id }).collect();
                Element::Path(PathRef { start: start.id, hops })
            }
            _ => return None,
        })
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Element {
    Node(NodeId),
    Rel(RelId),
    Path(PathRef),
}

/// Exact even where the integer has no float of its own.
fn order_mixed(integer: i64, float: f64) -> Ordering {
    match (integer as f64).partial_cmp(&float) {
        Some(Ordering::Equal) => i128::from(integer).cmp(&(float as i128)),
        Some(unequal) => unequal,
        None => Ordering::Less,
    }
}

fn all_equal<'a>(pairs: impl Iterator<Item = (&'a Value, &'a Value)>) -> Option<bool> {
    let mut verdict = Some(true);
    for (a, b) in pairs {
        match a.equals(b) {
            Some(true) => {}
            Some(false) => return Some(false),
            None => verdict = None,
        }
    }
    verdict
}

fn compare_lists(a: &[Value], b: &[Value]) -> Option<Option<Ordering>> {
    match a.iter().zip(b).find(|(a, b)| a.equals(b) != Some(true)) {
        Some((a, b)) => a.compare(b),
        None => Some(Some(a.len().cmp(&b.len()))),
    }
}

fn first_difference<'a>(pairs: impl Iterator<Item = (&'a Value, &'a Value)>) -> Ordering {
    pairs.map(|(a, b)| a.order(b)).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

pub(super) fn entries(map: &Map) -> impl ExactSizeIterator<Item = (&str, &Value)> + Clone {
    map.iter().map(|(key, value)| (key.as_str(), value))
}

/// Maps order by size, then by their keys, then by their values.
pub(crate) fn order_entries<'a, I>(a: I, b: I) -> Ordering
where
    I: ExactSizeIterator<Item = (&'a str, &'a Value)> + Clone,
{
    let key = |entry: (&'a str, _)| entry.0;
    (a.len().cmp(&b.len()))
        .then_with(|| a.clone().map(key).cmp(b.clone().map(key)))
        .then_with(|| first_difference(a.zip(b).map(|(a, b)| (a.1, b.1))))
}
