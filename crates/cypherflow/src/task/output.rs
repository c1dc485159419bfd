use cypherflow_graph::{ConversionError, Properties, Symbol, Value};
use serde::{Serialize, ser::Error};

use crate::Submission;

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
pub struct Output {
    pub(crate) properties: Properties,
    /// Whether they are those of an `:Expansion` node, and not for the output node.
    pub(crate) is_expansion: bool,
}

impl Output {
    /// No properties.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a property. Null leaves it out.
    #[must_use]
    pub fn set(mut self, key: impl Into<Symbol>, value: impl Into<Value>) -> Self {
        self.properties.set(key, value);
        self
    }

    /// Has `submission` work the properties out: each column of its one row becomes one. That is how
    /// a document becomes many chunks, or a task recurses.
    ///
    /// The expansion is what is cached, and not its answer. It is evaluated each time, from the cache,
    /// so it follows changes in the tasks and facts that it uses. A syntax tree cannot be cached.
    ///
    /// ```
    /// use cypherflow::{Engine, Output, Spec, Submission};
    ///
    /// # #[tokio::main] async fn main() -> Result<(), cypherflow::Error> {
    /// let fib = Spec::new("Fib", "(f:Fib)", "f.value IS NOT NULL").input("own", "(f)").compute(|inputs| {
    ///     let smaller = "CREATE (a:Fib {n: $n - 1}), (b:Fib {n: $n - 2}) RETURN a.value + b.value AS value";
    ///     Ok(match inputs.get::<i64>("f", "n")? {
    ///         n @ ..2 => Output::new().set("value", n),
    ///         n => Output::expand(Submission::cypher(smaller).param("n", n))?,
    ///     })
    /// });
    /// let engine = Engine::builder().task(fib).build()?;
    /// let outcome = engine.run("CREATE (f:Fib {n: 90}) RETURN f.value").await?;
    /// assert_eq!(outcome.value::<i64>()?, 2_880_067_194_370_816_120);
    /// assert_eq!(outcome.counts().computed, 91);
    /// # Ok(()) }
    /// ```
    pub fn expand(submission: impl Into<Submission>) -> Result<Self, crate::Error> {
        Ok(Self { properties: submission.into().into_properties()?, is_expansion: true })
    }

    /// The fields of a struct or map.
    pub fn from_serde<T: Serialize + ?Sized>(fields: &T) -> Result<Self, ConversionError> {
        match Value::from_serde(fields)? {
            Value::Map(map) => {
                Properties::try_from_map(&map).map(Self::from).map_err(ConversionError::custom)
            }
            other => Err(ConversionError::custom(format!(
                "a task's output must be a struct or map, found {}",
                other.type_name()
            ))),
        }
    }
}

impl From<Properties> for Output {
    fn from(properties: Properties) -> Self {
        Self { properties, is_expansion: false }
    }
}

impl<K: Into<Symbol>, V: Into<Value>, const N: usize> From<[(K, V); N]> for Output {
    #[inline]
    fn from(properties: [(K, V); N]) -> Self {
        Properties::from(properties).into()
    }
}
