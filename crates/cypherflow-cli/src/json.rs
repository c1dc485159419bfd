//! JSON text as a value, with no number changed on the way.

use cypherflow::Value;
use serde::de::IgnoredAny;

/// Whether `text` is well-formed JSON, even if no value can hold it.
pub(crate) fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

pub(crate) fn parse(text: &str) -> Result<Value, String> {
    cypherflow::parse_json(text).map_err(|error| error.to_string())
}
