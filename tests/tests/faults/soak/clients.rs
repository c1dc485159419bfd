//! Cypher over each interface, with errors as values, since a fault may cut any request short.

use std::{
    error::Error,
    io::{BufRead, BufReader},
};

use cypherflow_tests::{Finished, Sandbox, Served};
use fastrand::Rng;
use serde_json::{Value, json};
use ureq::{Agent, Body, http::Response};

use super::{bolt::Bolt, world::HANG};

pub type Attempt<T> = Result<T, Box<dyn Error + Send + Sync>>;

#[derive(Clone)]
pub struct Address {
    pub http: String,
    pub bolt: String,
    pub grpc: String,
    pub folder: String,
    pub agent: Agent,
}

#[derive(Clone, Copy, Debug)]
pub enum Interface {
    Http,
    Bolt,
    Command,
}

impl Interface {
    /// A command is a process, which costs the client far more than the server.
    pub fn any(rng: &mut Rng) -> Self {
        match rng.u8(..21) {
            0 => Self::Command,
            1..=10 => Self::Http,
            _ => Self::Bolt,
        }
    }

    /// The rows of plain Cypher.
    pub fn query(self, sandbox: &Sandbox, address: &Address, text: &str) -> Attempt<Value> {
        let mut answer = match self {
            Self::Http => address.post("/v1/query", json!({"query": text}))?,
            Self::Bolt => Bolt::connect(&address.bolt)?.run("experience", text)?,
            Self::Command => address.command(sandbox, "query", text)?,
        };
        Ok(answer["rows"].take())
    }

    /// The `rows` and `counts` of a submission that succeeds.
    pub fn submit(self, sandbox: &Sandbox, address: &Address, text: &str) -> Attempt<Value> {
        match self {
            Self::Http => succeeded(address.post("/v1/submissions", json!({"expression": text}))?),
            Self::Bolt => Bolt::connect(&address.bolt)?.run("probe", text),
            Self::Command => succeeded(address.command(sandbox, "run", text)?),
        }
    }
}

impl Address {
    pub fn of(server: &Served, number: usize) -> Self {
        let socket = |url: &str| url.rsplit('/').next().unwrap().to_owned();
        let config = Agent::config_builder().proxy(None).http_status_as_error(false);
        Self {
            http: server.http.clone(),
            bolt: socket(&server.bolt),
            grpc: socket(&server.grpc),
            folder: Self::folder(number),
            agent: config.timeout_global(Some(HANG)).build().into(),
        }
    }

    pub fn folder(number: usize) -> String {
        format!("server-{number}")
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.http)
    }

    /// The body, or `None` for a 404.
    pub fn get(&self, path: &str) -> Attempt<Option<String>> {
        found(self.agent.get(self.url(path)).call()?)
    }

    pub fn post(&self, path: &str, request: Value) -> Attempt<Value> {
        let response = self.agent.post(self.url(path)).send_json(request)?;
        Ok(found(response)?.ok_or("404")?.parse()?)
    }

    /// The data of each event.
    pub fn watch(&self, text: &str) -> Attempt<impl Iterator<Item = Attempt<Value>> + use<>> {
        let response =
            self.agent.post(self.url("/v1/watch")).send_json(json!({"expression": text}));
        let lines = BufReader::new(response?.into_body().into_reader()).lines();
        Ok(lines.filter_map(|line| match line {
            Ok(line) => Some(line.strip_prefix("data: ")?.parse().map_err(Into::into)),
            Err(error) => Some(Err(error.into())),
        }))
    }

    fn command(&self, sandbox: &Sandbox, name: &str, text: &str) -> Attempt<Value> {
        let script = format!("timeout --foreground -s KILL {} probe \"$@\"", HANG.as_secs());
        let arguments = ["sh", name, "--url", &self.http, "--format=json", text];
        let finished = Finished::of(sandbox.shell(&script).args(arguments));
        if finished.status == 0 { Ok(finished.json()) } else { Err(format!("{finished:?}").into()) }
    }
}

pub fn found(mut response: Response<Body>) -> Attempt<Option<String>> {
    let body = response.body_mut().read_to_string()?;
    match response.status().as_u16() {
        200..300 => Ok(Some(body)),
        404 => Ok(None),
        status => Err(format!("{status}: {body}").into()),
    }
}

pub fn succeeded(outcome: Value) -> Attempt<Value> {
    if outcome["status"] == "Succeeded" { Ok(outcome) } else { Err(outcome.to_string().into()) }
}
