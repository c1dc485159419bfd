use std::{collections::BTreeMap, fmt};

use cypherflow_graph::{Map, Value};

/// What a task is called, which nodes it completes, and what it reads.
///
/// The texts are Cypher. They are checked when the engine is built.
///
/// ```
/// use cypherflow::{Input, Spec};
///
/// let total = Spec::new("Total", "(total:Total)", "total.value IS NOT NULL")
///     .input("parts", Input::many("(p:Part)-[r:PART_OF]->(total)").fireable_when("p.value >= 0"))
///     .version("2");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Spec {
    /// The task's name, which no other task of the engine has.
    pub name: String,
    /// The node that the task completes: a variable and labels.
    pub output: String,
    /// True of the output node once it is complete.
    pub computed_when: String,
    /// What the task reads, by name.
    pub inputs: Vec<(String, Input)>,
    /// See [`version`](Self::version()). An engine's tasks always have one.
    pub version: Option<String>,
    /// See [`version_of`](Self::version_of).
    pub version_parts: BTreeMap<String, String>,
    /// See [`config`](Self::config()).
    pub config: Value,
    /// See [`priority`](Self::priority()).
    pub priority: i64,
    /// See [`volatile`](Self::volatile()).
    pub volatile: bool,
    /// See [`blocking`](Self::blocking()).
    pub blocking: bool,
    /// See [`ttl`](Self::ttl()).
    pub ttl: Option<std::time::Duration>,
    pub(crate) policy: super::policy::Policy,
}

impl Spec {
    /// A task that completes nodes like `output` until `computed_when` is true of them. It needs at
    /// least one [`input`](Self::input).
    pub fn new(
        name: impl Into<String>,
        output: impl Into<String>,
        computed_when: impl Into<String>,
    ) -> Self {
        Self {
            name: name.into(),
            output: output.into(),
            computed_when: computed_when.into(),
            inputs: Vec::new(),
            version: None,
            version_parts: BTreeMap::new(),
            config: Value::Null,
            priority: 0,
            volatile: false,
            blocking: false,
            ttl: None,
            policy: Default::default(),
        }
    }

    /// Adds an input: an [`Input`], or just its path, which must then match exactly once.
    #[must_use]
    pub fn input(mut self, name: impl Into<String>, input: impl Into<Input>) -> Self {
        self.inputs.push((name.into(), input.into()));
        self
    }

    /// Pins the version, so that results are reused across builds until you change it. Without
    /// this, the version is a hash of the running program, and every new build starts afresh.
    #[must_use]
    pub fn version(mut self, version: impl Into<String>) -> Self {
        self.version = Some(version.into());
        self.version_parts.clear();
        self
    }

    /// Declares the settings that the task's result depends on. They become part of its cache keys.
    #[must_use]
    pub fn config(mut self, config: impl Into<Value>) -> Self {
        self.config = config.into();
        self
    }

    /// When several tasks could produce one node, the highest priority wins. The default is 0.
    #[must_use]
    pub fn priority(mut self, priority: i64) -> Self {
        self.priority = priority;
        self
    }

    /// Runs the task every time: its results are recorded, but never reused or shared.
    #[must_use]
    pub fn volatile(mut self) -> Self {
        self.volatile = true;
        self
    }

    /// Says that the task holds its thread while it waits, for a file or a lock say. Up to 256 of its
    /// calls then run at once, none on an async thread.
    #[must_use]
    pub fn blocking(mut self) -> Self {
        self.blocking = true;
        self
    }

    /// The inputs as a list of maps. It is hashed into every cache key, so its shape is fixed.
    pub(crate) fn inputs_value(&self) -> Value {
        let describe = |(name, input): &(String, Input)| {
            Map::from([
                ("name".into(), name.into()),
                ("path".into(), (&input.path).into()),
                ("cardinality".into(), input.cardinality.to_string().into()),
                ("fireable_when".into(), input.fireable_when.as_ref().into()),
            ])
        };
        self.inputs.iter().map(describe).collect()
    }
}

/// One thing that a task reads: a path of fixed length that contains the output node, with every
/// element named. The path may be the output node alone.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Input {
    /// The path.
    pub path: String,
    /// How often it must match.
    pub cardinality: Cardinality,
    /// What must be true of each match, once its nodes are settled.
    pub fireable_when: Option<String>,
}

/// How often an input's path must match for the task to be eligible.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cardinality {
    /// Exactly once.
    One,
    /// Once, or not at all.
    Optional,
    /// Any number of times, including none.
    Many,
}

impl Input {
    /// A path that must match exactly once.
    pub fn one(path: impl Into<String>) -> Self {
        Self { path: path.into(), cardinality: Cardinality::One, fireable_when: None }
    }

    /// A path that may match once.
    pub fn optional(path: impl Into<String>) -> Self {
        Self { cardinality: Cardinality::Optional, ..Self::one(path) }
    }

    /// A path that may match any number of times.
    pub fn many(path: impl Into<String>) -> Self {
        Self { cardinality: Cardinality::Many, ..Self::one(path) }
    }

    /// Sets a condition on each match. It may use the variables of this path, and those of inputs
    /// that match exactly once.
    #[must_use]
    pub fn fireable_when(mut self, condition: impl Into<String>) -> Self {
        self.fireable_when = Some(condition.into());
        self
    }
}

impl<S: Into<String>> From<S> for Input {
    fn from(path: S) -> Self {
        Self::one(path)
    }
}

impl fmt::Display for Cardinality {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::One => "one",
            Self::Optional => "optional",
            Self::Many => "many",
        })
    }
}
