//! The tasks: one that checks a written number, and one for each operator.

use cypherflow::{AnyTask, Input, Inputs, Output, Spec, Symbol, TaskError, Value};

use crate::{number::Number, operator::Operator};

/// Pinned, so that results outlive a rebuild. Change it whenever an answer would change.
const VERSION: &str = "1";

/// Checks a written number. It adds nothing, but the node has a `taskId` afterwards.
pub fn number() -> AnyTask {
    let written =
        Input::one("(n:Number)").fireable_when("n.value IS NOT NULL AND n.taskId IS NULL");
    Spec::new("Number", "(n:Number)", "n.value IS NOT NULL AND n.taskId IS NOT NULL")
        .input("number", written)
        .version(VERSION)
        .compute(|inputs| read(inputs, "n").map(|_| Output::new()))
}

/// Applies `operator` to two numbers that tasks have checked or computed.
pub fn operation(operator: Operator) -> AnyTask {
    let [left, right] = operator.roles();
    let value = Symbol::new("value");
    Spec::new(operator.task_name(), "(result:Number)", "result.value IS NOT NULL")
        .input(
            left.to_lowercase(),
            Input::one(format!("(a:Number)-[r:{left}]->(result)"))
                .fireable_when("a.taskId IS NOT NULL AND a.value IS NOT NULL"),
        )
        .input(
            right.to_lowercase(),
            Input::one(format!("(b:Number)-[s:{right}]->(result)"))
                .fireable_when("b.taskId IS NOT NULL AND b.value IS NOT NULL"),
        )
        .version(VERSION)
        .compute(move |inputs| {
            Ok([(value, read(inputs, "a")?.apply(operator, read(inputs, "b")?)?)])
        })
}

fn read(inputs: &Inputs, node: &str) -> Result<Number, TaskError> {
    Ok(inputs.get::<Value>(node, "value")?.try_into()?)
}
