//! What an order asks for, beside what is in stock.

use std::{collections::BTreeMap, num::NonZeroU32};

use serde::Deserialize;

/// One line of an order.
#[derive(Clone, Debug, Deserialize)]
pub struct Item {
    /// A key of the bucket `stock`.
    pub stock: String,
    /// How many.
    pub quantity: NonZeroU32,
}

/// An entry of the bucket `stock`.
#[derive(Deserialize)]
pub(crate) struct Stock {
    key: String,
    quantity: Option<i64>,
}

/// How many of each kind the items come to, since two lines may name one kind.
pub(crate) fn wanted(items: &[Item]) -> BTreeMap<&str, i64> {
    let mut wanted = BTreeMap::new();
    for item in items {
        *wanted.entry(item.stock.as_str()).or_default() += i64::from(item.quantity.get());
    }
    wanted
}

/// The keys of which there are too few. There are none of a kind that `stock` does not list.
pub(crate) fn short<'a>(items: &'a [Item], stock: &[Stock]) -> Vec<&'a str> {
    let mut wanted = wanted(items);
    for Stock { key, quantity } in stock {
        if wanted.get(key.as_str()).is_some_and(|&wanted| Some(wanted) <= *quantity) {
            wanted.remove(key.as_str());
        }
    }
    wanted.into_keys().collect()
}
