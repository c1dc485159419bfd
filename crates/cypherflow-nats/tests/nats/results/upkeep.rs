use cypherflow::{Cause, Collection, File, Forget};

use super::*;

#[tokio::test]
async fn forgetting_reaches_every_engine_and_its_watches() {
    let (_nats, tasks, [a, b]) = engines();
    let mut watch = b.watch(ask("Ticket", 0));
    assert_eq!(soon(watch.next()).await.unwrap().added, [(0, vec![1.into()])]);
    assert_eq!(value(&b, ask("Ticket", 1)).await, 2);

    let first = Forget::new().matching("MATCH (t:Ticket {n: 0}) RETURN t");
    assert_eq!(a.forget(first.clone().preview(true)).await.unwrap().count(), 1);
    assert_eq!(value(&b, ask("Ticket", 0)).await, 1);
    assert_eq!(a.forget(first).await.unwrap().count(), 1);
    assert_eq!(soon(watch.next()).await.unwrap().added, [(0, vec![3.into()])]);
    assert_eq!(query(&a, "MATCH (t:Ticket) RETURN t.value ORDER BY t.n").await, "3; 2");

    drop(watch);
    assert_eq!(a.forget(Forget::new().task("Ticket")).await.unwrap().count(), 2);
    assert_eq!(query(&b, "MATCH (t:Ticket) RETURN count(t)").await, "0");
    let again = run(&a, ask("Ticket", 1)).await;
    assert_eq!(a.explain(again.id()).unwrap().all_that_ran()[0].cause, Cause::Forgotten);
    assert_eq!(tasks.take(), 4);
}

#[tokio::test]
async fn work_in_flight_elsewhere_is_forgotten_too() {
    let (_nats, tasks, [a, b, c]) = engines();
    let first = claim(&a, ask("Gated", 0)).await;
    tasks.until_called(1).await;
    let others = [claim(&a, ask("Gated", 0)).await, claim(&b, ask("Gated", 0)).await];
    let in_flight = async |forget: Forget| soon(c.forget(forget)).await.unwrap().in_flight();
    assert_eq!(in_flight(Forget::new().task("Ticket")).await, 0);
    assert_eq!(in_flight(Forget::new().task("Gated").preview(true)).await, 1);
    assert_eq!(in_flight(Forget::new().task("Gated")).await, 1);

    tasks.gate.add_permits(1);
    assert_eq!(ended(&first).await.value::<i64>().unwrap(), 1);
    assert_eq!(query(&c, "MATCH (g:Gated) RETURN count(g)").await, "0");
    tasks.gate.add_permits(1);
    for other in &others {
        assert_eq!(ended(other).await.value::<i64>().unwrap(), 2);
    }
    assert_eq!((value(&c, ask("Gated", 0)).await, tasks.take()), (2, 2));
}

#[tokio::test]
async fn what_one_engine_collects_goes_from_all() {
    let (_nats, tasks, [a, b]) = engines();
    for label in ["Ticket", "Rate"] {
        run(&b, ask(label, 0)).await;
    }
    tasks.seconds.store(600, SeqCst);
    assert_eq!(a.collect(Collection::new().budget(0).preview(true)).await.unwrap().unused, 1);
    assert_eq!(a.collect(Collection::new()).await.unwrap().expired, 1);
    assert_eq!(query(&b, "MATCH (n) RETURN labels(n)").await, "['Ticket']");
    assert_eq!(a.collect(Collection::new().budget(0)).await.unwrap().unused, 1);
    assert_eq!(query(&b, "MATCH (n) RETURN labels(n)").await, "");
    assert_eq!(b.collect(Collection::new()).await.unwrap().revoked, 2);
    assert_eq!((value(&b, ask("Ticket", 0)).await, value(&a, ask("Ticket", 0)).await), (3, 3));
}

#[tokio::test]
async fn an_invalid_expansion_is_cached_nowhere() {
    let (nats, tasks) = (Nats::single(), Tasks::new());
    let [a, b] = [(); 2].map(|()| {
        let calls = Arc::clone(&tasks.calls);
        let broken = own("Broken").compute(move |_| {
            calls.fetch_add(1, SeqCst);
            Ok(Output::expand(Submission::cypher("CREATE ("))?)
        });
        join(&nats, "engine").engine(Engine::builder().task(broken)).unwrap()
    });
    for engine in [&a, &b, &a] {
        assert_eq!((run(engine, ask("Broken", 0)).await.counts().aborted, tasks.take()), (1, 1));
        assert_eq!(query(engine, "MATCH (n) RETURN count(n)").await, "0");
    }
}

#[tokio::test]
async fn a_result_whose_file_is_lost_everywhere_is_computed_again() {
    let (nats, tasks) = (Nats::single(), Tasks::new());
    let lost = Engine::builder().build().unwrap().files().write("in no store of theirs").unwrap();
    let [a, b] = [(); 2].map(|()| {
        let (calls, lost) = (Arc::clone(&tasks.calls), lost.clone());
        let report = own("Report").compute(move |inputs| match calls.fetch_add(1, SeqCst) {
            0 => Ok([("value", lost.clone())]),
            call => Ok([("value", inputs.files().write(format!("report {call}"))?)]),
        });
        join(&nats, "engine").engine(Engine::builder().task(report)).unwrap()
    });
    let file = async |engine| run(engine, ask("Report", 0)).await.value::<File>().unwrap();
    assert_eq!(file(&a).await, lost);
    let mended = file(&b).await;
    assert_eq!(b.files().read(&mended).unwrap(), b"report 1");
    assert_eq!((contents(&a).await, tasks.take()), (contents(&b).await, 2));
}
