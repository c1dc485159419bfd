//! The data that the shop starts with.

use std::error::Error;

use cypherflow::{
    Engine,
    buckets::{BucketError, Document},
};

use crate::purchases;

const TEXTS: [(&str, &str, &str); 3] = [
    ("customer", "orient", "Orient Technologies"),
    ("customer", "google", "Google Incorporated"),
    ("order", "last", "3455"),
];

/// There is no customer `ibm`: a reference may dangle.
const ORDER: &str = r#"{
  "customer": "ibm",
  "total": 320.00,
  "items": [
    {"stock": "32323", "quantity": 2},
    {"stock": "39494", "quantity": 5}
  ]
}"#;

/// Key, type, model, quantity and price.
const GOODS: [(&str, &str, &str, u32, &str); 5] = [
    ("32323", "keyboard", "Logitech 222", 15, "60.00"),
    ("39494", "mouse", "Saitek ergo", 100, "40.00"),
    ("41207", "monitor", "27-inch matte", 4, "229.00"),
    ("45816", "headset", "Closed-back USB", 12, "54.50"),
    ("48930", "webcam", "1080p wide", 3, "35.90"),
];

/// Stores the shop's first data, once. It replaces nothing, and what is deleted later stays deleted.
pub async fn seed(engine: &Engine) -> Result<(), Box<dyn Error + Send + Sync>> {
    if engine.bucket("shop").get("seeded").await?.is_some() {
        return Ok(());
    }
    let references = [("customer", "customer"), ("items[].stock", "stock")];
    engine.bucket("order").set_references(references).await?;
    for (bucket, key, document) in entries() {
        match engine.bucket(bucket).create(key, document).await {
            Ok(_) | Err(BucketError::Exists(_)) => {}
            Err(error) => return Err(error.into()),
        }
    }
    purchases::record(engine, &["32323", "39494"]).await?;
    // Last, so that a seeding that was cut short is completed by the next.
    engine.bucket("shop").put("seeded", Document::text("yes")).await?;
    Ok(())
}

fn entries() -> Vec<(&'static str, &'static str, Document)> {
    let mut entries = vec![("order", "3455", Document::json(ORDER))];
    entries.extend(TEXTS.map(|(bucket, key, text)| (bucket, key, Document::text(text))));
    for (key, kind, model, quantity, price) in GOODS {
        let stock = format!(r#"{{"type": "{kind}", "model": "{model}", "quantity": {quantity}}}"#);
        entries.push(("stock", key, Document::json(stock)));
        entries.push(("price", key, Document::json(format!(r#"{{"amount": {price}}}"#))));
    }
    entries
}
