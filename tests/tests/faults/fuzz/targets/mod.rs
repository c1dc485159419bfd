//! Every parser and decoder, behind a public entry point. `examples/fuzz.rs` includes this folder too.
//!
//! A target takes any bytes, and panics on what must not happen. A panic that the product catches
//! counts as well, so whoever runs one sets a hook.

mod cluster;
mod files;
mod network;
mod stored;
mod text;

use std::time::Duration;

use cypherflow::{Engine, EngineBuilder, Limits, Spec};

pub struct Target {
    pub name: &'static str,
    /// Sound inputs, to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// Says whether the input was accepted.
    pub run: fn(&[u8]) -> bool,
}

pub const TARGETS: [Target; 16] = [
    text::CYPHER,
    text::QUERY,
    text::SUBMISSION,
    text::JSON,
    text::DEMOS,
    stored::VALUE,
    stored::HISTORY,
    stored::BACKUP,
    files::MANIFEST,
    files::CSV,
    files::JSON_LINES,
    files::GLOB,
    network::HTTP,
    network::BOLT,
    cluster::CALL,
    cluster::LOG,
];

const FACTS: &str = "CREATE (a:Person:Ä {name: 'Ada', born: 1815, tags: ['x', {y: [1.5, null]}]})
                     -[:KNOWS {since: -3}]->(:Person {name: 'Bob', is: true})-[:LINK]->(a)";
const SUM: &str = "CREATE (:N {value: 2})-[:PART {w: 1}]->(s:Sum)<-[:PART]-(:N {value: 3, t: 'é'})
                   RETURN s.value";

/// An engine with one task, whose limits keep any statement short.
fn builder() -> EngineBuilder {
    let sum = Spec::new("Sum", "(sum:Sum)", "sum.value IS NOT NULL")
        .input("parts", cypherflow::Input::many("(part)-[r:PART]->(sum)"))
        .version("1")
        .compute(|inputs| {
            let parts = inputs.matches("parts")?.map(|it| it.get::<f64>("part", "value"));
            Ok([("value", parts.sum::<Result<f64, _>>()?)])
        });
    Engine::builder().task(sum).limits(Limits { time: Duration::from_secs(1), memory: 4 << 20 })
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    static RUNTIME: std::sync::LazyLock<tokio::runtime::Runtime> =
        std::sync::LazyLock::new(|| tokio::runtime::Runtime::new().unwrap());
    RUNTIME.block_on(future)
}

/// Gives an engine facts, an index, a bucket, results and history.
fn fill(engine: Engine) -> Engine {
    engine.query_blocking(FACTS).unwrap();
    engine.query_blocking("CREATE INDEX FOR (p:Person) ON (p.name)").unwrap();
    block_on(async {
        let document = cypherflow::buckets::Document::json(r#"{"b": 1.50, "a": []}"#);
        engine.bucket("stock").put("pen", document).await.unwrap();
        engine.run(SUM).await.unwrap();
        engine.accept(SUM).await.unwrap().wait().await.unwrap();
    });
    engine
}

/// Reads all that an engine has loaded.
fn read_all(engine: &Engine) -> bool {
    let graphs = [cypherflow::GraphName::Experience, cypherflow::GraphName::Submissions];
    graphs.into_iter().all(|graph| {
        let all = cypherflow::Query::new("MATCH (a) OPTIONAL MATCH (a)-[r]-(b) RETURN a, r, b");
        engine.query_blocking(all.on(graph)).is_ok()
    })
}

fn texts(texts: &[&str]) -> Vec<Vec<u8>> {
    texts.iter().map(|&text| text.into()).collect()
}
