use cypherflow::{Cause, GraphName, Prospect, Query, Status};

use super::*;

const SUM: &str = "CREATE (:Term {value: 2})-[:TERM {at: 1}]->(s:Sum)<-[:TERM]-(:Term {value: 3}),
                   (s)-[:TERM]->(t:Sum)<-[:TERM]-(:Term {value: 4}) RETURN t.value";

#[tokio::test]
async fn a_derivation_is_cached_everywhere_with_its_provenance() {
    let (nats, tasks, [a, b]) = engines();
    let first = run(&a, SUM).await;
    assert_eq!((first.value::<i64>().unwrap(), first.counts().computed, tasks.take()), (9, 2, 2));
    let (late, bare) =
        (tasks.engine(&nats), join(&nats, "bare").engine(Engine::builder()).unwrap());
    for engine in [&b, &late] {
        let again = run(engine, SUM).await;
        assert_eq!((again.value::<i64>().unwrap(), again.counts().cached), (9, 2));
    }
    assert_eq!(tasks.take(), 0);
    for engine in [&a, &b, &late, &bare] {
        let reads =
            "MATCH (x)-[r:TERM]->(s) RETURN x.value, r.at, r.task, s.value ORDER BY x.value";
        let expected = "2, 1, 'Add', 5; 3, null, 'Add', 5; 4, null, 'Add', 9; 5, null, 'Add', 9";
        assert_eq!(query(engine, reads).await, expected);
        assert_eq!(contents(engine).await, contents(&a).await);
        let refusal = engine.query("CREATE (:Term {value: 1})").await.unwrap_err();
        assert!(refusal.to_string().contains(":Term is a label of results"), "{refusal}");
    }
}

#[tokio::test]
async fn a_task_id_of_another_engine_is_none_of_this_one() {
    let (_nats, _, [a, b]) = engines();
    let own = run(&b, ask("Ticket", 0)).await;
    let theirs = run(&a, ask("Ticket", 1)).await;
    let why = a.explain(theirs.id()).unwrap().all_that_ran().remove(0);
    assert_eq!((why.cause, why.derivation.unwrap().is_foreign), (Cause::Changed, true));

    let cached = run(&b, ask("Ticket", 1)).await;
    let why = b.explain(cached.id()).unwrap().task(cached.tasks()[0].id).unwrap();
    assert_eq!(why.summary(), "a task of another engine has computed the same");
    assert_eq!(b.submission_of(why.derivation.unwrap().task_id), None);
    let maker = query(&b, "MATCH (t:Ticket {n: 0}) RETURN t.taskId").await;
    assert_eq!(b.submission_of(maker.parse().unwrap()), Some(own.id()));
}

#[tokio::test]
async fn expansions_and_their_answers_are_shared() {
    let (_nats, tasks, [a, b, c]) = engines();
    let both = tokio::join!(value(&a, ask("Fib", 30)), value(&b, ask("Fib", 30)));
    assert_eq!((both, tasks.take()), ((832_040, 832_040), 31));
    assert_eq!((value(&c, ask("Fib", 31)).await, tasks.take()), (1_346_269, 1));
    for engine in [&a, &b] {
        assert_eq!(contents(engine).await, contents(&c).await);
        assert_eq!(engine.totals().derivations, 2 + 2 * 30);
    }
}

#[tokio::test]
async fn volatile_tasks_verifications_and_dry_runs_stay_with_their_engine() {
    let (_nats, tasks, [a, b]) = engines();
    assert_eq!((value(&a, ask("Fresh", 0)).await, value(&b, ask("Fresh", 0)).await), (1, 2));
    assert_eq!(query(&a, "MATCH (f:Fresh) RETURN count(f)").await, "2");

    let forecast = async || b.dry_run(ask("Ticket", 0)).await.unwrap().tasks[0].0;
    assert_eq!(forecast().await, Prospect::WouldRun);
    assert_eq!(value(&a, ask("Ticket", 0)).await, 3);
    assert_eq!(forecast().await, Prospect::Cached);

    let checked = run(&b, ask("Ticket", 0).verifying()).await;
    assert_eq!(checked.status(), Status::Failed);
    assert!(checked.errors()[0].contains("`value` was 3, and is now 4"), "{checked:?}");
    assert_eq!(b.explain(checked.id()).unwrap().all_that_ran()[0].cause, Cause::Verified);
    assert_eq!((value(&a, ask("Ticket", 0)).await, tasks.take()), (3, 4));
}

#[tokio::test]
async fn an_expired_result_is_replaced_for_engines_of_any_time_to_live() {
    let (nats, tasks, [a, b]) = engines();
    let patient = Engine::builder().task(tasks.ticket(own("Rate")));
    let patient = join(&nats, "patient").engine(patient).unwrap();
    assert_eq!(value(&a, ask("Rate", 0)).await, 1);
    tasks.seconds.store(50, SeqCst);
    assert_eq!(value(&b, ask("Rate", 0)).await, 1);
    tasks.seconds.store(600, SeqCst);
    assert_eq!(value(&patient, ask("Rate", 0)).await, 1);
    for engine in [&b, &a, &patient] {
        assert_eq!(value(engine, ask("Rate", 0)).await, 2);
        assert_eq!(contents(engine).await, contents(&b).await);
    }
}

#[tokio::test]
async fn many_tasks_and_large_values_pass_through_the_log() {
    let (_nats, tasks, [a, b]) = engines();
    let many = "CREATE (hub:Term {value: 1, text: $text}) WITH hub UNWIND range(1, 5) AS i
                CREATE (hub)-[:TERM]->(:Sum {n: i}) WITH count(*) AS hubs UNWIND range(1, 20000) AS i
                CREATE (:Term {value: i})-[:TERM]->(s:Sum) RETURN sum(s.value)";
    let many = || Submission::cypher(many).param("text", "x".repeat(1_500_000));
    let both = tokio::join!(value(&a, many()), value(&b, many()));
    assert_eq!((both, tasks.take()), ((200_010_000, 200_010_000), 20_005));
    for engine in [&a, &b] {
        let hubs = "MATCH (t:Term)-->(s) WHERE s.n > 0 RETURN size(t.text), count(*)";
        assert_eq!(query(engine, hubs).await, "1500000, 5");
        assert_eq!(engine.totals().derivations, 20_005);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_history_says_where_each_task_ran() {
    let (nats, tasks, folder) = (Nats::single(), Tasks::new(), tempfile::tempdir().unwrap());
    let pinned = || {
        let fails = own("Fails").version("1").compute(|_| Err::<Output, _>("no".into()));
        Engine::builder().tasks([tasks.ticket(own("Far").version("1")), fails])
    };
    let _worker = join(&nats, "north").worker(pinned()).unwrap();
    let start = || {
        let builder = pinned().task(tasks.ticket(own("Near"))).data_folder(folder.path());
        join(&nats, "engine").engine(builder).unwrap()
    };
    let engine = start();
    for far in [Some("north"), None] {
        let reports = run(&engine, "CREATE (:Far), (:Near), (:Fails)").await.tasks();
        let workers = Vec::from_iter(reports.iter().map(|task| task.worker.as_deref()));
        assert_eq!(workers, [far, None, Some("north")]);
    }
    drop(engine);
    let ran = "MATCH (t:Task {worker: 'north'}) RETURN t.name ORDER BY t.id";
    let ran = start().query(Query::new(ran).on(GraphName::Submissions)).await.unwrap();
    assert_eq!(ran.values(), [["Far".into()], ["Fails".into()], ["Fails".into()]]);
}
