//! From `orders`, or the key of one, to Cypher.

use cypherflow::{ExpressionParser, ParseError, Submission};

const EVERY_ORDER: &str = concat!("MATCH (o:order)\n", include_str!("assess.cypher"));
const ONE_ORDER: &str = concat!("MATCH (o:order {key: $key})\n", include_str!("assess.cypher"));

/// The parser. Only orders that have not shipped give a row.
pub struct Orders;

impl ExpressionParser for Orders {
    fn name(&self) -> &str {
        "shop"
    }

    fn parse(&self, expression: &str) -> Result<Submission, ParseError> {
        match expression.trim() {
            "orders" => Ok(Submission::cypher(EVERY_ORDER)),
            key if key.parse::<u64>().is_ok() => {
                Ok(Submission::cypher(ONE_ORDER).param("key", key))
            }
            _ => Err(ParseError::new("expected `orders`, or the number of an order")),
        }
    }
}
