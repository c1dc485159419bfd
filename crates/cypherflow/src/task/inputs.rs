use std::{fmt, sync::Arc};

use cypherflow_graph::{Properties, Record, Symbol, Value};
use serde::Deserialize;
use smallvec::SmallVec;

use super::{Cardinality, CompiledInput, CompiledTask, Logs};

/// What a compute function is given: the elements that its inputs matched, and the properties that
/// were written on its output node. All are found by their variables in the task's spec.
///
/// ```
/// use cypherflow::{Input, Spec};
///
/// #[derive(serde::Deserialize)]
/// struct Item {
///     price: f64,
/// }
///
/// let total = Spec::new("Total", "(total:Total)", "total.value IS NOT NULL")
///     .input("lines", Input::many("(item:Item)-[line:BOUGHT]->(total)"))
///     .compute(|inputs| {
///         let mut sum = inputs.get::<Option<f64>>("total", "postage")?.unwrap_or(0.0);
///         for line in inputs.matches("lines")? {
///             sum += line.read::<Item>("item")?.price * line.get::<f64>("line", "quantity")?;
///         }
///         Ok([("value", sum)])
///     });
/// ```
#[derive(Clone)]
pub struct Inputs(pub(crate) Box<Given>);

#[derive(Clone)]
pub(crate) struct Given {
    pub task: Arc<CompiledTask>,
    /// The output node, then input by input and match by match the other elements.
    pub elements: Vec<Element>,
    /// For each input, where its elements start and how many matches it has.
    pub extents: SmallVec<[(u32, u32); 4]>,
    /// The submission's logs, and the task's id.
    pub log: Option<(Arc<Logs>, u64)>,
}

#[derive(Clone, Debug)]
pub(crate) enum Element {
    Node(Record),
    Rel(Symbol, Properties),
}

impl Element {
    #[inline]
    pub fn properties(&self) -> &Properties {
        match self {
            Self::Node(Record { properties, .. }) | Self::Rel(_, properties) => properties,
        }
    }

    fn labels(&self) -> &[Symbol] {
        match self {
            Self::Node(record) => &record.labels,
            Self::Rel(rel_type, _) => std::slice::from_ref(rel_type),
        }
    }
}

/// A compute function asked for something that its inputs do not have.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InputError(Box<str>);

#[cold]
fn error(message: fmt::Arguments<'_>) -> InputError {
    InputError(message.to_string().into())
}

/// An element, and what to call it in an error.
struct Found<'a> {
    /// `None` if its input is optional and did not match.
    element: Option<&'a Element>,
    input: Option<&'a CompiledInput>,
}

impl<'a> Found<'a> {
    fn matched(&self, variable: &str) -> Result<&'a Element, InputError> {
        self.element.ok_or_else(|| self.unmatched(variable))
    }

    fn unmatched(&self, variable: &str) -> InputError {
        self.error(format_args!("`{variable}` has no match"))
    }

    fn error(&self, what: fmt::Arguments<'_>) -> InputError {
        match self.input {
            Some(input) => error(format_args!("input `{}`: {what}", input.name)),
            None => error(format_args!("the output node: {what}")),
        }
    }
}

impl Inputs {
    /// No elements yet, in the memory of `spare`.
    #[inline]
    pub(crate) fn empty(task: &Arc<CompiledTask>, spare: Option<Self>) -> Self {
        let Some(Self(mut given)) = spare else {
            let (elements, extents) = (Vec::with_capacity(8), SmallVec::new());
            return Self(Box::new(Given { task: Arc::clone(task), elements, extents, log: None }));
        };
        if !Arc::ptr_eq(&given.task, task) {
            given.task = Arc::clone(task);
        }
        given.elements.clear();
        given.extents.clear();
        Self(given)
    }

    #[inline]
    pub(crate) fn task(&self) -> &Arc<CompiledTask> {
        &self.0.task
    }

    /// One property, as any type that serde can deserialize: `i64`, `&str`, `Vec<f64>`, your own
    /// enum, or [`Value`] for whatever is there. Use an `Option` for one that may be missing.
    #[inline]
    pub fn get<'a, T: Deserialize<'a>>(
        &'a self,
        variable: &str,
        property: &str,
    ) -> Result<T, InputError> {
        self.whole().get(variable, property)
    }

    /// All properties of an element, as a struct or map.
    pub fn read<'a, T: Deserialize<'a>>(&'a self, variable: &str) -> Result<T, InputError> {
        self.whole().read(variable)
    }

    /// All properties of an element, as they are.
    pub fn properties(&self, variable: &str) -> Result<&Properties, InputError> {
        self.whole().properties(variable)
    }

    /// The labels of a node, or the type of a relationship.
    pub fn labels(&self, variable: &str) -> Result<&[Symbol], InputError> {
        self.whole().labels(variable)
    }

    /// The matches of the input with this name. Their order depends on their content alone: by the
    /// properties of their relationships, as `ORDER BY` would sort them, then by digest.
    pub fn matches<'a>(
        &'a self,
        input: &str,
    ) -> Result<impl ExactSizeIterator<Item = Match<'a>> + use<'a>, InputError> {
        let Some(input) = self.0.task.inputs.iter().position(|known| known.name == input) else {
            return Err(error(format_args!("the task has no input named `{input}`")));
        };
        Ok((0..self.0.extents[input].1)
            .map(move |row| Match { inputs: self, at: Some((input, row)) }))
    }

    /// The engine's stored files, to read a [`File`](crate::File) or make one.
    pub fn files(&self) -> &crate::Files {
        &self.0.task.files
    }

    #[inline]
    fn whole(&self) -> Match<'_> {
        Match { inputs: self, at: None }
    }
}

impl fmt::Debug for Inputs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Inputs").field(&self.0.elements).finish()
    }
}

/// One match of an input's path.
#[derive(Clone, Copy, Debug)]
pub struct Match<'a> {
    inputs: &'a Inputs,
    /// The input and which of its matches.
    at: Option<(usize, u32)>,
}

impl<'a> Match<'a> {
    /// As [`Inputs::get`], in this match.
    #[inline]
    pub fn get<T: Deserialize<'a>>(self, variable: &str, property: &str) -> Result<T, InputError> {
        let found = self.find(variable)?;
        let value = found.element.and_then(|element| element.properties().named(property));
        value.unwrap_or(&Value::Null).to().map_err(|cause| match (found.element, value) {
            (None, _) => found.unmatched(variable),
            (_, None) => found.error(format_args!("`{variable}.{property}` is not set")),
            (_, Some(_)) => found.error(format_args!("`{variable}.{property}`: {cause}")),
        })
    }

    /// As [`Inputs::read`], in this match.
    pub fn read<T: Deserialize<'a>>(self, variable: &str) -> Result<T, InputError> {
        let found = self.find(variable)?;
        let read = found.matched(variable)?.properties().to();
        read.map_err(|cause| found.error(format_args!("`{variable}`: {cause}")))
    }

    /// As [`Inputs::properties`], in this match.
    pub fn properties(self, variable: &str) -> Result<&'a Properties, InputError> {
        self.find(variable)?.matched(variable).map(Element::properties)
    }

    /// As [`Inputs::labels`], in this match.
    pub fn labels(self, variable: &str) -> Result<&'a [Symbol], InputError> {
        self.find(variable)?.matched(variable).map(Element::labels)
    }

    #[inline]
    fn find(self, variable: &str) -> Result<Found<'a>, InputError> {
        let Given { task, elements, extents, .. } = &*self.inputs.0;
        for (number, input) in task.inputs.iter().enumerate() {
            let Some(slot) = input.slots.iter().position(|slot| slot.variable == variable) else {
                continue;
            };
            let row = match self.at {
                Some((at, row)) if at == number => row,
                _ if input.cardinality != Cardinality::Many => 0,
                _ => {
                    return Err(error(format_args!(
                        "`{variable}` can match many times; go through `matches(\"{}\")`",
                        input.name
                    )));
                }
            };
            let (start, rows) = extents[number];
            let index = start as usize + row as usize * input.slots.len() + slot;
            return Ok(Found {
                element: (row < rows).then(|| &elements[index]),
                input: Some(input),
            });
        }
        if variable == task.output_variable {
            return Ok(Found { element: elements.first(), input: None });
        }
        Err(error(format_args!("the task's spec has no variable `{variable}`")))
    }
}
