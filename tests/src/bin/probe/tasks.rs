//! The stored fixtures hold results of these tasks, so their specs must stay as they are.

use std::{
    io::{self, Write},
    path::Path,
    sync::Mutex,
    thread,
    time::Duration,
};

use cypherflow::{AnyTask, Input, Output, Spec, Submission, Value};

/// Squares a number. With a `pause` in milliseconds it says so on standard error, then takes that
/// long; with a `padding`, its result has that many more bytes.
pub fn square() -> AnyTask {
    // So that slow work takes as long with many cores as with one.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

    Spec::new("Square", "(square:Square)", "square.value IS NOT NULL")
        .input("root", "(root:Root)-[r:SQUARED]->(square)")
        .version("1")
        .compute(|inputs| {
            let root: i64 = inputs.get("root", "value")?;
            if let Some(pause) = inputs.get("root", "pause")? {
                let _turn = ONE_AT_A_TIME.lock();
                // In one write, so that a kill leaves no half line.
                io::stderr().write_all(format!("ran {root}\n").as_bytes())?;
                thread::sleep(Duration::from_millis(pause));
            }
            let padding = inputs.get::<Option<usize>>("root", "padding")?.map(|it| "x".repeat(it));
            Ok(Output::new().set("value", root * root).set("padding", padding))
        })
}

/// Lists the values of any number of parts.
pub fn gather() -> AnyTask {
    Spec::new("Gather", "(whole:Whole)", "whole.values IS NOT NULL")
        .input("parts", Input::many("(part)-[r:PART_OF]->(whole)"))
        .config(["any", "settings"])
        .version("1")
        .compute(|inputs| {
            let values = inputs.matches("parts")?.map(|it| it.get::<Value>("part", "value"));
            Ok([("values", values.collect::<Result<Value, _>>()?)])
        })
}

/// Says `at the gate` on standard error, then waits until its `file` exists.
pub fn gate() -> AnyTask {
    Spec::new("Gate", "(gate:Gate)", "gate.value IS NOT NULL")
        .input("before", "(before)-[r:BEFORE]->(gate)")
        .version("1")
        .compute(|inputs| {
            io::stderr().write_all(b"at the gate\n")?;
            while !Path::new(inputs.get::<&str>("gate", "file")?).exists() {
                thread::sleep(Duration::from_millis(10));
            }
            Ok([("value", inputs.get::<Value>("before", "value")?)])
        })
}

/// Logs its `cypher`, and expands to that, with its own properties as parameters.
pub fn nest() -> AnyTask {
    Spec::new("Nest", "(nest:Nest)", "nest.value IS NOT NULL")
        .input("before", "(before)-[r:BEFORE]->(nest)")
        .version("1")
        .compute(|inputs| {
            let cypher: &str = inputs.get("nest", "cypher")?;
            inputs.log(cypher);
            let own = inputs.properties("nest")?.to_map();
            Ok(Output::expand(Submission::cypher(cypher).param("nest", own))?)
        })
}
