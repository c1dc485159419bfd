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

/// Parameters for serde. They were read from JSON, so it holds them exactly. Each is a text of its
/// own, since what surrounds it would count against the limit on nesting.
pub(crate) mod params {
    use cypherflow::{Json, Params};
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

    pub fn serialize<S: Serializer>(params: &Params, serializer: S) -> Result<S::Ok, S::Error> {
        let text = |(name, value)| serde_json::to_string(&Json(value)).map(|text| (name, text));
        let texts: Result<Vec<_>, _> = params.iter().map(text).collect();
        texts.map_err(ser::Error::custom)?.serialize(serializer)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(deserializer: D) -> Result<Params, D::Error> {
        let texts = Vec::<(String, String)>::deserialize(deserializer)?.into_iter();
        let values = texts.map(|(name, text)| super::parse(&text).map(|value| (name, value)));
        values.collect::<Result<_, _>>().map_err(de::Error::custom)
    }
}
