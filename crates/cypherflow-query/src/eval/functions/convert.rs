//! Conversions between types.

use std::borrow::Cow;

use cypherflow_cypher::Function::*;
use cypherflow_graph::Value;

use super::Call;
use crate::{
    error::Result,
    run::{ListBuilder, Machine},
};

/// Gives null for a value that has no counterpart, and `None` for a type that has none.
type Conversion = fn(&Value) -> Option<Value>;

pub(super) fn apply(machine: &mut Machine, call: Call) -> Result<Value> {
    let convert: Conversion = match call.function {
        ToBoolean | ToBooleanOrNull | ToBooleanList => to_boolean,
        ToInteger | ToIntegerOrNull | ToIntegerList => to_integer,
        ToFloat | ToFloatOrNull | ToFloatList => to_float,
        _ => |value| Some((*text_of(value)?).into()),
    };
    match call.function {
        ToBoolean | ToInteger | ToFloat | ToString => {
            convert(&call.args[0]).ok_or_else(|| call.refuse(0))
        }
        ToBooleanList | ToIntegerList | ToFloatList | ToStringList => {
            let mut list = ListBuilder::default();
            for item in call.list(0)? {
                machine.tick_for(item)?;
                list.push(machine, convert(item).unwrap_or_default())?;
            }
            list.finish(machine)
        }
        _ => Ok(convert(&call.args[0]).unwrap_or_default()),
    }
}

fn to_boolean(value: &Value) -> Option<Value> {
    Some(match value {
        Value::Boolean(_) => value.clone(),
        Value::Integer(integer) => (*integer != 0).into(),
        Value::String(text) => text.trim().to_ascii_lowercase().parse::<bool>().ok().into(),
        _ => return None,
    })
}

fn to_integer(value: &Value) -> Option<Value> {
    const END: f64 = i64::MAX as f64;
    let truncate = |float: f64| (-END..END).contains(&float).then_some(float as i64);
    Some(match value {
        Value::Integer(_) => value.clone(),
        Value::Boolean(boolean) => i64::from(*boolean).into(),
        Value::Float(float) => truncate(*float).into(),
        Value::String(text) => {
            text.trim().parse().ok().or_else(|| truncate(parse_float(text)?)).into()
        }
        _ => return None,
    })
}

fn to_float(value: &Value) -> Option<Value> {
    match value {
        Value::String(text) => Some(parse_float(text).into()),
        _ => value.as_f64().map(Value::Float),
    }
}

/// Of the words that Rust reads as floats, only those that `toString` writes are numbers.
fn parse_float(text: &str) -> Option<f64> {
    let text = text.trim();
    let word = text.trim_start_matches(['+', '-']);
    let is_number = !word.starts_with(char::is_alphabetic) || matches!(word, "NaN" | "Infinity");
    text.parse().ok().filter(|_| is_number)
}

/// What `toString` makes of a string, a number or a boolean.
pub(crate) fn text_of(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::String(text) => Some(Cow::Borrowed(text)),
        Value::Integer(_) | Value::Float(_) | Value::Boolean(_) => Some(value.to_string().into()),
        _ => None,
    }
}

/// What `valueType` gives.
pub(super) fn type_name(value: &Value) -> String {
    let plain = |value: &Value| value.type_name().to_uppercase();
    match value {
        Value::Null => "NULL".into(),
        Value::List(items) => {
            let kinds: std::collections::BTreeSet<_> = items.iter().map(Value::type_name).collect();
            let suffix = if kinds.contains("null") { "" } else { " NOT NULL" };
            let named = kinds.iter().filter(|&&kind| kind != "null" || kinds.len() == 1);
            let named: Vec<_> = named
                .map(|kind| kind.to_uppercase().replace("LIST", "LIST<ANY>") + suffix)
                .collect();
            let inner = if named.is_empty() { "NOTHING".into() } else { named.join(" | ") };
            format!("LIST<{inner}> NOT NULL")
        }
        _ => plain(value) + " NOT NULL",
    }
}
