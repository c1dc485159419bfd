//! Paths to the values inside a property.

use arcstr::ArcStr;

use crate::{Map, Properties, Symbol, Value};

/// Leads from a property, through its maps and lists, to any number of values.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FieldPath {
    /// Where it starts.
    pub property: Symbol,
    /// How it goes on.
    pub steps: Vec<FieldStep>,
}

/// One step of a [`FieldPath`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum FieldStep {
    /// To this entry of a map.
    Field(ArcStr),
    /// To each item of a list.
    Each,
}

/// The innermost list item that a [`FieldPath`] has passed through.
#[derive(Clone, Copy, Debug)]
pub struct ListItem<'a> {
    /// Its place in the list.
    pub index: usize,
    /// Its entries, if it is a map.
    pub fields: Option<&'a Map>,
}

impl FieldPath {
    /// Visits the strings and integers that the path leads to, as text.
    pub fn texts<'a>(
        &self,
        properties: &'a Properties,
        mut visit: impl FnMut(ArcStr, Option<ListItem<'a>>),
    ) {
        if let Some(value) = properties.get(self.property) {
            follow(value, &self.steps, None, &mut visit);
        }
    }
}

impl From<Symbol> for FieldPath {
    fn from(property: Symbol) -> Self {
        Self { property, steps: Vec::new() }
    }
}

fn follow<'a>(
    value: &'a Value,
    steps: &[FieldStep],
    item: Option<ListItem<'a>>,
    visit: &mut impl FnMut(ArcStr, Option<ListItem<'a>>),
) {
    match (value, steps) {
        (Value::String(text), []) => visit(text.clone(), item),
        (Value::Integer(integer), []) => visit(integer.to_string().into(), item),
        (Value::Map(map), [FieldStep::Field(name), rest @ ..]) => {
            map.get(name).into_iter().for_each(|inner| follow(inner, rest, item, visit));
        }
        (Value::List(items), [FieldStep::Each, rest @ ..]) => {
            for (index, inner) in items.iter().enumerate() {
                let fields = if let Value::Map(map) = inner { Some(&**map) } else { None };
                follow(inner, rest, Some(ListItem { index, fields }), visit);
            }
        }
        _ => {}
    }
}
