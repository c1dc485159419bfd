use cypherflow_graph::{ConversionError, Properties, Symbol, Value};
use serde::{Serialize, ser::Error};

/// The properties that a task adds to its output node. An array of pairs converts into it.
///
/// ```
/// use cypherflow::Output;
///
/// #[derive(serde::Serialize)]
/// struct Summary {
///     words: u32,
///     title: String,
/// }
///
/// let by_hand = Output::new().set("words", 2).set("title", "Hello there");
/// let by_serde = Output::from_serde(&Summary { words: 2, title: "Hello there".into() })?;
/// assert_eq!(by_hand, by_serde);
/// # Ok::<(), cypherflow::ConversionError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Output(pub(crate) Properties);

impl Output {
    /// No properties.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a property. Null leaves it out.
    #[must_use]
    pub fn set(mut self, key: impl Into<Symbol>, value: impl Into<Value>) -> Self {
        self.0.set(key, value);
        self
    }

    /// The fields of a struct or map.
    pub fn from_serde<T: Serialize + ?Sized>(fields: &T) -> Result<Self, ConversionError> {
        match Value::from_serde(fields)? {
            Value::Map(map) => Ok(Self(Properties::from(&*map))),
            other => Err(ConversionError::custom(format!(
                "a task's output must be a struct or map, found {}",
                other.type_name()
            ))),
        }
    }
}

impl From<Properties> for Output {
    fn from(properties: Properties) -> Self {
        Self(properties)
    }
}

impl<K: Into<Symbol>, V: Into<Value>, const N: usize> From<[(K, V); N]> for Output {
    #[inline]
    fn from(properties: [(K, V); N]) -> Self {
        Self(properties.into())
    }
}
