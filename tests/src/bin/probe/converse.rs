//! A process that lives on, and works on many requests at once.
//!
//! A request is a line: `run CYPHER`, `query CYPHER`, or `unlimit`, which lifts the limit on the size
//! of files. A reply is a line of JSON: the request's number, from 0, and the answer.

use std::io;

use cypherflow::{Engine, Error};
use serde_json::{Value, json};

pub async fn serve(engine: &Engine) -> io::Result<()> {
    let engine = engine.clone();
    let read = move || {
        for (number, request) in io::stdin().lines().enumerate() {
            let (engine, request) = (engine.clone(), request?);
            tokio::spawn(async move {
                let answer = answer(&engine, &request).await;
                let answer = answer.unwrap_or_else(|error| json!({"error": error.to_string()}));
                println!("{}", json!([number, answer]));
            });
        }
        Ok(())
    };
    tokio::task::spawn_blocking(read).await?
}

async fn answer(engine: &Engine, request: &str) -> Result<Value, Error> {
    match request.split_once(' ').unwrap_or((request, "")) {
        ("run", cypher) => Ok(json!(engine.run(cypher).await?)),
        ("query", cypher) => Ok(json!(engine.query(cypher).await?)),
        #[cfg(unix)]
        ("unlimit", "") => {
            use rustix::process::{Resource::Fsize, Rlimit, getrlimit, setrlimit};
            let maximum = getrlimit(Fsize).maximum;
            Ok(setrlimit(Fsize, Rlimit { current: maximum, maximum }).is_ok().into())
        }
        _ => Err(Error::Refused(format!("unknown request `{request}`"))),
    }
}
