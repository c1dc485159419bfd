//! The functions of strings. Positions and lengths count code points.

use cypherflow_cypher::Function::*;
use cypherflow_graph::Value;

use super::Call;
use crate::{
    error::Result,
    run::{ListBuilder, Machine},
};

pub(super) fn apply(machine: &mut Machine, call: Call) -> Result<Value> {
    let text = call.text(0)?;
    Ok(match call.function {
        CharLength => Value::Integer(text.chars().count() as i64),
        ToLower => text.to_lowercase().into(),
        ToUpper => text.to_uppercase().into(),
        Left => split_at(text, call.size(1)?).0.into(),
        Right => split_at(text, text.chars().count().saturating_sub(call.size(1)?)).1.into(),
        Substring => {
            let length = if call.args.len() > 2 { call.size(2)? } else { usize::MAX };
            split_at(split_at(text, call.size(1)?).1, length).0.into()
        }
        Replace => {
            let (old, new) = (call.text(1)?, call.text(2)?);
            machine.check_room(text.matches(old).count().saturating_mul(new.len()))?;
            text.replace(old, new).into()
        }
        Split => split(machine, call, text)?,
        _ => {
            let listed = (call.args.len() > 1).then(|| call.text(1)).transpose()?;
            let listed = listed.map(|listed| listed.chars().collect::<foldhash::HashSet<_>>());
            let unwanted =
                |c: char| listed.as_ref().map_or(c.is_whitespace(), |listed| listed.contains(&c));
            match call.function {
                LTrim => text.trim_start_matches(unwanted).into(),
                RTrim => text.trim_end_matches(unwanted).into(),
                _ => text.trim_matches(unwanted).into(),
            }
        }
    })
}

fn split_at(text: &str, characters: usize) -> (&str, &str) {
    text.split_at(text.char_indices().nth(characters).map_or(text.len(), |(at, _)| at))
}

/// Splits at each delimiter in turn. The empty one splits between all characters.
fn split(machine: &mut Machine, call: Call, text: &str) -> Result<Value> {
    let delimiters = call.args[1].as_list().unwrap_or(&call.args[1..]);
    let mut parts = vec![text];
    for delimiter in delimiters {
        let delimiter = delimiter.as_str().ok_or_else(|| call.refuse(1))?;
        let mut finer = Vec::new();
        for part in parts.iter().flat_map(|part| part.split(delimiter)) {
            machine.tick(1 + part.len() / 64)?;
            machine.check_room(finer.len() * size_of::<&str>())?;
            finer.extend((!delimiter.is_empty() || !part.is_empty()).then_some(part));
        }
        parts = finer;
    }
    let mut list = ListBuilder::default();
    for part in parts {
        machine.allocate(part.len())?;
        list.push(machine, part.into())?;
    }
    list.finish(machine)
}
