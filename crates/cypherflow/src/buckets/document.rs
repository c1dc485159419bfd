//! Documents as the properties of a fact, and back.
//!
//! The properties are the only copy of the values. What they cannot say, the content type and the
//! [layout](super::layout), goes in one more, `asPut`, unless it is what they would give anyway.

use arcstr::ArcStr;
use cypherflow_graph::{Map, Properties, Symbol, Value};
use serde::de::IgnoredAny;

use super::{
    NAMES, layout,
    syntax::{self, Item, Syntax},
};
use crate::{Error, names};

const JSON: &str = "application/json";
const TEXT: &str = "text/plain; charset=utf-8";

/// The properties that are not a document's fields. The last three are so only on a vertex.
const RESERVED: [&str; 9] = [
    "key",
    "expiresAt",
    "asPut",
    "graphId",
    "taskId",
    "derivation",
    "valueType",
    "implicit",
    "expiration",
];

pub(super) fn reserved(bucket: Symbol) -> &'static [&'static str] {
    &RESERVED[..RESERVED.len() - if bucket == NAMES.vertex { 0 } else { 3 }]
}

/// What a key holds: JSON, or any other text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Document {
    /// Its media type. It is JSON if that is `application/json` or ends in `+json`.
    pub content_type: ArcStr,
    /// Its text.
    pub body: ArcStr,
}

impl Document {
    /// JSON text. An object's fields become properties, and anything else the property `value`.
    pub fn json(body: impl Into<ArcStr>) -> Self {
        Self { content_type: arcstr::literal!(JSON), body: body.into() }
    }

    /// Plain text, which becomes the property `value`.
    pub fn text(body: impl Into<ArcStr>) -> Self {
        Self { content_type: arcstr::literal!(TEXT), body: body.into() }
    }

    /// Text of an unknown type: JSON if it is an object or a list in JSON, and otherwise plain.
    pub fn guess(body: impl Into<ArcStr>) -> Self {
        let body = body.into();
        let is_json =
            without_mark(&body).trim_start().starts_with(['{', '[']) && check(&body).is_ok();
        if is_json { Self::json(body) } else { Self::text(body) }
    }

    /// Whether its type is one of JSON.
    pub fn is_json(&self) -> bool {
        is_json(&self.content_type)
    }

    pub(super) fn to_properties(&self, bucket: Symbol) -> Result<Properties, Error> {
        let Self { content_type, body } = self;
        if content_type.contains(char::is_control) {
            return Err(Error::Refused("a content type cannot hold control characters".into()));
        }
        if !self.is_json() {
            let as_put = (content_type != TEXT).then(|| Value::String(content_type.clone()));
            let text = Value::String(body.clone());
            return Ok([(NAMES.value, text), (NAMES.as_put, as_put.unwrap_or_default())].into());
        }
        let refuse = |why: &str| Error::Syntax(format!("cannot read the JSON document: {why}"));
        check(body).map_err(|error| refuse(&error.to_string()))?;
        let unread = || refuse("it nests more than 128 deep, or a name has half a surrogate pair");
        let document = syntax::parse(body).ok_or_else(unread)?;
        let mut properties = match document.syntax.value().map_err(|why| refuse(&why))? {
            // A vertex has one value, whatever it is.
            Value::Map(fields) if bucket != NAMES.vertex => {
                names::escape(&Properties::try_from_map(&fields)?, reserved(bucket)).collect()
            }
            other => Properties::one(NAMES.value, other),
        };
        if Self::of(bucket, &properties) != *self {
            let mut as_put = format!("{content_type}\n");
            layout::outline(&document, &mut as_put);
            properties.set(NAMES.as_put, as_put);
        }
        Ok(properties)
    }

    /// The document that any fact's properties stand for.
    pub(super) fn of(bucket: Symbol, properties: &Properties) -> Self {
        let as_put = properties.get(NAMES.as_put).and_then(Value::as_str);
        let (content_type, layout) = match as_put.and_then(|it| it.split_once('\n')) {
            Some((content_type, layout)) => (Some(content_type), syntax::parse(layout)),
            None => (as_put, None),
        };
        let was_json = content_type.is_some_and(is_json);
        let typed = |usual: Self, fits: bool| match content_type {
            Some(content_type) if fits => Self { content_type: content_type.into(), ..usual },
            _ => usual,
        };
        let value = value_of(bucket, properties, layout.as_ref());
        let mut body = String::new();
        match (value, layout) {
            (Value::String(text), _) if !was_json => return typed(Self::text(text), true),
            (value, Some(layout)) => layout::fill(&layout, &value, &mut body),
            (value, None) => body = layout::compact(&value),
        }
        typed(Self::json(body), was_json)
    }
}

/// The property `value` if it is all there is and no object was put, and otherwise all the fields.
fn value_of(bucket: Symbol, properties: &Properties, layout: Option<&Item<'_>>) -> Value {
    let (mut fields, is_vertex) = (Map::new(), bucket == NAMES.vertex);
    let is_field = |name: &str| !reserved(bucket).contains(&name);
    let is_alone = properties.iter().all(|it| it.key == NAMES.value || !is_field(it.key.as_str()));
    match (layout.map(|it| &it.syntax), properties.get(NAMES.value)) {
        (Some(Syntax::Object(laid_out, _)), _) if !is_vertex => {
            let nulls = laid_out.iter().filter(|it| matches!(it.syntax, Syntax::Scalar("null")));
            fields.extend(nulls.map(|field| ((*field.name).into(), Value::Null)));
        }
        (_, Some(value)) if is_alone => return value.clone(),
        (layout, None) if is_alone && (is_vertex || layout.is_some()) => return Value::Null,
        _ => {}
    }
    fields.extend(names::unescape(properties, reserved(bucket)).to_map());
    fields.into()
}

fn check(json: &str) -> serde_json::Result<IgnoredAny> {
    serde_json::from_str(without_mark(json))
}

fn without_mark(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

fn is_json(content_type: &str) -> bool {
    let essence = content_type.split(';').next().unwrap_or_default().trim();
    essence.eq_ignore_ascii_case(JSON)
        || essence.rsplit_once('+').is_some_and(|(_, suffix)| suffix.eq_ignore_ascii_case("json"))
}
