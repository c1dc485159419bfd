//! The task that Cypherflow runs in this process.

use cypherflow::{Input, Inputs, Output, Spec, TaskError};

pub fn addition() -> Spec {
    binary("Addition", "AUGEND", "ADDEND")
}

/// A task that completes a `Number` from two others.
pub fn binary(name: &str, left: &str, right: &str) -> Spec {
    let operand = |node, rel, rel_type| {
        Input::one(format!("({node}:Number)-[{rel}:{rel_type}]->(sum)"))
            .fireable_when(format!("{node}.value IS NOT NULL"))
    };
    Spec::new(name, "(sum:Number)", "sum.value IS NOT NULL")
        .input("left", operand("a", "r", left))
        .input("right", operand("b", "s", right))
        .version("1")
}

pub fn add(inputs: &Inputs) -> Result<Output, TaskError> {
    let (a, b): (i64, i64) = (inputs.get("a", "value")?, inputs.get("b", "value")?);
    Ok([("value", a.checked_add(b).ok_or("overflow")?)].into())
}
