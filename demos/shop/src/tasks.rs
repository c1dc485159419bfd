//! What an order costs, and whether it can ship. Each reads only what it needs, so a change in stock
//! leaves the totals alone.

use std::collections::HashMap;

use cypherflow::{AnyTask, Input, Inputs, Output, Spec, TaskError};

use crate::goods::{self, Item, Stock};

/// Pinned, so that results outlive a rebuild. Change it whenever an answer would change.
const VERSION: &str = "1";

pub fn total() -> AnyTask {
    Spec::new("Total", "(total:Total)", "total.unpriced IS NOT NULL")
        .input("order", "(o:order)-[r:PRICED_AS]->(total)")
        .input("prices", Input::many("(p:price)-[c:COSTS]->(total)"))
        .version(VERSION)
        .compute(add_up)
}

pub fn shipping() -> AnyTask {
    Spec::new("Shipping", "(shipping:Shipping)", "shipping.canShip IS NOT NULL")
        .input("order", "(o:order)-[r:CHECKED_AS]->(shipping)")
        .input("stock", Input::many("(s:stock)-[a:SUPPLIES]->(shipping)"))
        .version(VERSION)
        .compute(check_stock)
}

/// An order with an item that has no price has no total.
fn add_up(inputs: &Inputs) -> Result<Output, TaskError> {
    let items: Vec<Item> = inputs.get("o", "items")?;
    // In whole cents, whose sums are exact.
    let mut prices = HashMap::<&str, f64>::new();
    for price in inputs.matches("prices")? {
        prices.insert(price.get("p", "key")?, (price.get::<f64>("p", "amount")? * 100.0).round());
    }
    let (mut cents, mut unpriced) = (0.0, Vec::new());
    for (key, quantity) in goods::wanted(&items) {
        match prices.get(key) {
            Some(price) => cents += price * quantity as f64,
            None => unpriced.push(key),
        }
    }
    let value = unpriced.is_empty().then_some(cents / 100.0);
    Ok(Output::new().set("value", value).set("unpriced", unpriced))
}

fn check_stock(inputs: &Inputs) -> Result<Output, TaskError> {
    let items: Vec<Item> = inputs.get("o", "items")?;
    let stock = inputs.matches("stock")?.map(|stock| stock.read::<Stock>("s"));
    let short = goods::short(&items, &stock.collect::<Result<Vec<_>, _>>()?);
    Ok(Output::new().set("canShip", short.is_empty()).set("short", short))
}
