//! What only workers do.

use cypherflow::{Engine, Spec};
use cypherflow_tests::Nats;

use crate::support::join;

#[tokio::test]
async fn an_engine_with_no_code_gets_its_answers_from_a_worker() {
    for nats in [Nats::single(), Nats::cluster()] {
        let double = Spec::new("Double", "(d:Double)", "d.value IS NOT NULL")
            .input("own", "(d)")
            .version("1")
            .compute(|inputs| Ok([("value", 2 * inputs.get::<i64>("d", "n")?)]));
        let _worker = join(&nats, "worker").worker(Engine::builder().task(double)).unwrap();
        let engine = join(&nats, "engine").engine(Engine::builder()).unwrap();
        let text = "UNWIND range(1, 10000) AS n CREATE (d:Double {n: n}) RETURN sum(d.value)";
        assert_eq!(engine.run(text).await.unwrap().value::<i64>().unwrap(), 100_010_000);
    }
}
