use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::{Duration, Instant},
};

use cypherflow::{Engine, EngineBuilder, Spec};
use cypherflow_server::Server;
use serde_json::{Value, json};
use tokio::{runtime::Runtime, sync::Semaphore, task::JoinHandle};
use tokio_util::sync::CancellationToken;
use ureq::http::{HeaderMap, Request, Response};

pub const DOUBLE: &str = "CREATE (:Given {value: $n})-[:IN]->(d:Double) RETURN d.value AS value";
/// Doubles, and then waits at the gate.
pub const SLOW: &str =
    "CREATE (:Given {value: $n})-[:IN]->(:Double)-[:IN]->(s:Slow) RETURN s.value AS value";

/// A server with the tasks Double and Slow.
pub struct Service {
    pub address: String,
    pub engine: Engine,
    pub doubled: Arc<AtomicUsize>,
    /// How many calls of Slow have started.
    pub waiting: Arc<AtomicUsize>,
    gate: Arc<Semaphore>,
    stop: CancellationToken,
    served: JoinHandle<()>,
    runtime: Runtime,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

fn unary(name: &str) -> Spec {
    Spec::new(name, format!("(out:{name})"), "out.value IS NOT NULL")
        .input("source", "(a)-[r:IN]->(out)")
        .version("1")
}

impl Service {
    pub fn start() -> Self {
        Self::with(|server| server)
    }

    pub fn with(configure: impl FnOnce(Server) -> Server) -> Self {
        Self::on(Engine::builder(), configure)
    }

    pub fn on(engine: EngineBuilder, configure: impl FnOnce(Server) -> Server) -> Self {
        let [doubled, waiting] = [(); 2].map(|()| Arc::new(AtomicUsize::new(0)));
        let (gate, calls) = (Arc::new(Semaphore::new(0)), doubled.clone());
        let double = unary("Double").compute(move |inputs| {
            calls.fetch_add(1, SeqCst);
            Ok([("value", 2 * inputs.get::<i64>("a", "value")?)])
        });
        let held = (gate.clone(), waiting.clone());
        let slow = unary("Slow").compute_async(move |inputs| {
            let (gate, calls) = held.clone();
            async move {
                calls.fetch_add(1, SeqCst);
                drop(gate.acquire().await?);
                Ok([("value", inputs.get::<i64>("a", "value")?)])
            }
        });
        let engine = engine.task(double).task(slow).build().unwrap();
        let server = Server::new("test", engine.clone()).http("127.0.0.1:0".parse().unwrap());
        let (runtime, stop) = (Runtime::new().unwrap(), CancellationToken::new());
        let listening = runtime.block_on(configure(server).bind()).unwrap();
        let address = listening.http_address().unwrap().to_string();
        let until = stop.clone().cancelled_owned();
        let served = runtime.spawn(async { listening.serve(until).await.unwrap() });
        Self { address, engine, doubled, waiting, gate, stop, served, runtime }
    }

    pub fn open_gate(&self) {
        self.gate.add_permits(1);
    }

    pub fn until_waiting(&self, calls: usize) {
        until(|| self.waiting.load(SeqCst) >= calls);
    }

    pub fn begin_to_stop(&self) {
        self.stop.cancel();
    }

    pub fn stop(self) {
        self.begin_to_stop();
        self.runtime.block_on(self.served).unwrap();
    }

    /// The answer, with its body still to be read.
    pub fn open(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &str,
    ) -> Response<ureq::Body> {
        let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
        let agent = config.timeout_global(Some(PATIENCE)).build().new_agent();
        let request =
            Request::builder().method(method).uri(format!("http://{}{path}", self.address));
        let request = headers.iter().fold(request, |it, &(name, value)| it.header(name, value));
        match method {
            "GET" => agent.run(request.body(()).unwrap()).unwrap(),
            _ => agent.run(request.body(body).unwrap()).unwrap(),
        }
    }

    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Reply {
        let (head, body) = self.open(method, path, headers, body).into_parts();
        let text = body.into_with_config().limit(u64::MAX).read_to_string().unwrap();
        Reply { status: head.status.as_u16(), headers: head.headers, text }
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, &[], "")
    }

    pub fn post(&self, path: &str, body: Value) -> Reply {
        self.send("POST", path, &[], &body.to_string())
    }

    pub fn submit(&self, expression: &str, n: impl Into<Value>) -> Reply {
        self.post("/v1/submissions", json!({"expression": expression, "params": {"n": n.into()}}))
    }

    /// Submits without waiting, and returns where its status is.
    #[track_caller]
    pub fn accept(&self, expression: &str, n: i64) -> String {
        let request = json!({"expression": expression, "params": {"n": n}, "wait": false});
        let reply = self.post("/v1/submissions", request);
        assert_eq!(reply.status, 202, "{reply:?}");
        reply.headers["location"].to_str().unwrap().into()
    }
}

impl Reply {
    #[track_caller]
    pub fn ok(&self) -> Value {
        assert_eq!(self.status, 200, "{self:?}");
        serde_json::from_str(&self.text).unwrap()
    }

    #[track_caller]
    pub fn assert_error(&self, status: u16, part: &str) {
        let error = serde_json::from_str::<Value>(&self.text).unwrap_or_default()["error"].take();
        let says_it = error.as_str().is_some_and(|error| error.contains(part));
        assert!(self.status == status && says_it, "expected {status} and {part:?}: {self:?}");
    }
}

/// Turns a hang into a failure. It is far above what any test needs.
const PATIENCE: Duration = Duration::from_secs(120);

#[track_caller]
pub fn until(condition: impl Fn() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < PATIENCE, "it hangs");
        thread::sleep(Duration::from_millis(2));
    }
}
