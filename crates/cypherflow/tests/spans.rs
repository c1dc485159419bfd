//! Apart from the other tests, because it sets the process's subscriber.

use cypherflow::{Engine, Spec};

#[tokio::test]
async fn compute_runs_in_a_span_within_its_submission() {
    let log = tempfile::NamedTempFile::new().unwrap();
    tracing_subscriber::fmt()
        .with_max_level(tracing::Level::DEBUG)
        .with_ansi(false)
        .with_writer(log.reopen().unwrap())
        .init();
    let spec = Spec::new("Note", "(n:N)", "n.done").input("own", "(n)").version("1");
    let task = spec.compute_async(|_| async {
        tracing::info!("before");
        tokio::task::yield_now().await;
        tracing::info!("after");
        Ok([("done", true)])
    });
    let id = Engine::builder().task(task).build().unwrap().run("CREATE (:N)").await.unwrap().id();

    let log = std::fs::read_to_string(log.path()).unwrap();
    let submission = format!("submission{{id={id} parser=cypher}}");
    for line in
        [":compute{task=Note id=1}: spans: before", ":compute{task=Note id=1}: spans: after"]
    {
        assert!(log.contains(&format!("{submission}{line}")), "{log}");
    }
    assert!(log.contains("finished status=Succeeded"), "{log}");
}
