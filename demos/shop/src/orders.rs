//! Placing and shipping orders. Each is one transaction that starts with a write, so concurrent ones
//! take turns and none loses another's update.

use cypherflow::{Engine, Map, Query, Transaction, Value};
use serde::Deserialize;

use crate::{
    goods::{self, Item, Stock},
    purchases,
};

/// Each pair of an order's lines is an edge, so their number is bounded.
const MOST_ITEMS: usize = 50;

const TAKE_NUMBER: &str = "
    MATCH (last:order {key: 'last'}) SET last.value = toString(toInteger(last.value) + 1)
    WITH last.value AS key WHERE key IS NOT NULL
    RETURN key, EXISTS { (:order {key: key}) } AS isTaken";
const STORE: &str = "CREATE (:order {key: $key, customer: $customer, items: $items})";
const UNKNOWN: &str =
    "UNWIND $keys AS key WITH key WHERE NOT EXISTS { (:stock {key: key}) } RETURN collect(key)";
const MARK_SHIPPED: &str = "
    MATCH (o:order {key: $key}) WHERE o.items IS NOT NULL AND o.shipped IS NULL
    SET o.shipped = true RETURN o.items";
const IN_STOCK: &str = "
    UNWIND $keys AS key MATCH (s:stock {key: key}) RETURN key, s.quantity AS quantity";
const TAKE_STOCK: &str = "
    UNWIND $items AS item MATCH (s:stock {key: item.stock}) SET s.quantity = s.quantity - item.quantity";

/// An order to be placed.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Order {
    /// A key of the bucket `customer`, which need not exist.
    pub customer: String,
    /// Its lines.
    pub items: Vec<Item>,
}

/// Why an order was not placed or shipped.
#[derive(Debug, thiserror::Error)]
pub enum OrderError {
    /// It is empty or too long.
    #[error("an order has from 1 to {MOST_ITEMS} items")]
    Size,
    /// The bucket `stock` lacks these keys.
    #[error("the shop does not sell {}", .0.join(", "))]
    Unknown(Vec<String>),
    /// No number can be given to it.
    #[error("order/last must hold the number of the last order")]
    NoLast,
    /// There is no such order, or it has shipped.
    #[error("there is no open order {0}")]
    NotOpen(String),
    /// There are too few of these.
    #[error("there is too little stock of {0}")]
    Short(String),
    /// The order's items or their stock were stored in another shape.
    #[error("the order or its stock cannot be read: {0}")]
    Unreadable(cypherflow::Error),
    /// The engine has failed.
    #[error(transparent)]
    Engine(#[from] cypherflow::Error),
}

/// Stores an order under the next free number, which it returns, and records the purchase.
pub async fn place(engine: &Engine, order: &Order) -> Result<String, OrderError> {
    let Order { customer, items } = order;
    if !(1..=MOST_ITEMS).contains(&items.len()) {
        return Err(OrderError::Size);
    }
    let mut transaction = engine.begin();
    let key = take_number(&mut transaction).await?;
    let unknown = transaction.query(Query::new(UNKNOWN).param("keys", keys(items))).await?;
    let unknown: Vec<String> = unknown.value()?;
    if !unknown.is_empty() {
        return Err(OrderError::Unknown(unknown));
    }
    let store = Query::new(STORE).param("key", key.as_str()).param("customer", customer.as_str());
    transaction.query(store.param("items", lines(items))).await?;
    transaction.commit().await?;
    // The order stands, and a caller who was told otherwise would place it again.
    if let Err(error) = purchases::record(engine, &keys(items)).await {
        eprintln!("note: order {key} does not count as bought together: {error}");
    }
    Ok(key)
}

/// Takes an order's items out of stock and marks it as shipped, or else changes nothing.
pub async fn ship(engine: &Engine, key: &str) -> Result<(), OrderError> {
    let mut transaction = engine.begin();
    let marked = transaction.query(Query::new(MARK_SHIPPED).param("key", key)).await?;
    if marked.values().is_empty() {
        return Err(OrderError::NotOpen(key.into()));
    }
    let items: Vec<Item> = marked.value().map_err(OrderError::Unreadable)?;
    let stock = transaction.query(Query::new(IN_STOCK).param("keys", keys(&items))).await?;
    let short = goods::short(&items, &stock.to::<Stock>().map_err(OrderError::Unreadable)?);
    if !short.is_empty() {
        return Err(OrderError::Short(short.join(", ")));
    }
    transaction.query(Query::new(TAKE_STOCK).param("items", lines(&items))).await?;
    Ok(transaction.commit().await?)
}

/// It passes over any order that was stored without moving `last` on.
async fn take_number(transaction: &mut Transaction) -> Result<String, OrderError> {
    loop {
        let next = transaction.query(TAKE_NUMBER).await?;
        if next.values().is_empty() {
            return Err(OrderError::NoLast);
        }
        if !next.get::<bool>(0, "isTaken")? {
            return Ok(next.get(0, "key")?);
        }
    }
}

fn keys(items: &[Item]) -> Vec<&str> {
    goods::wanted(items).into_keys().collect()
}

fn lines(items: &[Item]) -> Value {
    let line = |Item { stock, quantity }: &Item| {
        let (stock, quantity) = (stock.as_str().into(), i64::from(quantity.get()).into());
        Value::from(Map::from([("stock".into(), stock), ("quantity".into(), quantity)]))
    };
    items.iter().map(line).collect()
}
