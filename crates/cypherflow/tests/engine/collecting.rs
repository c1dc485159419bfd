//! Collecting results, keeping a budget, and backups.

use std::{fs, path::Path, time::Duration};

use cypherflow::{AnyTask, Collected, Collection, Engine, File, Forget, RestoreError, Submission};

use crate::support::*;

const TASKS: &str = "MATCH (s:Submission)-[:HAS_TASK]->(t)-[:OUTPUTS]->(n)
    RETURN s.id, t.id, t.state, t.derivation, n.value ORDER BY t.id";

async fn collect(engine: &Engine, collection: Collection) -> Collected {
    soon(engine.collect(collection)).await.unwrap()
}

fn size_of(folder: &Path) -> u64 {
    let size =
        |path: &Path| if path.is_dir() { size_of(path) } else { path.metadata().unwrap().len() };
    fs::read_dir(folder).unwrap().map(|entry| size(&entry.unwrap().path())).sum()
}

/// Its result takes 100 kB.
fn bulky(runs: &Runs) -> AnyTask {
    runs.task(unary("Bulky"), |inputs| {
        let value: i64 = inputs.get("a", "value")?;
        Ok(cypherflow::Output::new().set("value", value).set("bulk", "x".repeat(100_000)))
    })
}

/// Its result names a file of 100 kB.
fn writer(runs: &Runs) -> AnyTask {
    runs.task(unary("Written"), |inputs| {
        Ok([("value", inputs.files().write([inputs.get::<u8>("a", "value")?; 100_000])?)])
    })
}

fn many(label: &str, from: i64, to: i64) -> Submission {
    let text = format!(
        "UNWIND range($from, $to) AS n CREATE (:Given {{value: n}})-[:IN]->(o:{label}) RETURN count(o.value)"
    );
    Submission::cypher(text).params([("from", from), ("to", to)])
}

#[tokio::test]
async fn revoked_expired_and_outdated_results_go_and_the_history_stays_right() {
    let (runs, dial, folder) = (Runs::default(), Dial::default(), tempfile::tempdir().unwrap());
    let open = |version: &str| {
        let brief =
            runs.task(unary("Brief").ttl(Duration::from_secs(1000)), |_| Ok([("value", 0)]));
        dial.builder()
            .tasks(runs.arithmetic(version))
            .task(brief)
            .data_folder(folder.path())
            .build()
            .unwrap()
    };
    run(&open("1"), sum(1, 2)).await;
    let engine = open("2");
    for submission in [sum(10, 20), sum(30, 40), apply("Brief", 1)] {
        run(&engine, submission).await;
    }
    engine.forget(Forget::new().matching("MATCH (n {value: 30}) RETURN n")).await.unwrap();
    dial.advance(2000);

    let tasks = history(&engine, TASKS);
    let preview = collect(&engine, Collection::new().preview(true)).await;
    assert_eq!(engine.totals().derivations, 4);
    let done = collect(&engine, Collection::new()).await;
    assert_eq!((done.revoked, done.outdated, done.expired, done.unused), (1, 1, 1, 0));
    assert_eq!((&preview, done.after.derivations, engine.totals().derivations), (&done, 1, 1));

    let check = async |engine: Engine| {
        assert_eq!(history(&engine, TASKS), tasks);
        assert_eq!(
            query(&engine, "MATCH (n) WITH n ORDER BY n.value RETURN collect(n.value)"),
            "[30, 40, 70]"
        );
        assert_nothing_dangles(&engine);
        assert_eq!(collect(&engine, Collection::new()).await.after, done.after);
    };
    check(engine).await;
    check(open("2")).await;
    let engine = open("2");
    runs.take();
    assert_eq!((answer(&engine, sum(30, 40)).await, runs.take()), ("70".into(), 0));
    assert_eq!((answer(&engine, sum(10, 20)).await, runs.take()), ("30".into(), 1));
}

#[tokio::test]
async fn a_forgotten_value_that_others_read_does_not_come_back_as_a_given() {
    let (engine, _) = calculator();
    let chain = "CREATE (:Number {value: 1})-[:AUGEND]->(s:Number)<-[:ADDEND]-(:Number {value: 2}),
                        (s)-[:MINUEND]->(d:Number)<-[:SUBTRAHEND]-(:Number {value: 10})";
    run(&engine, chain).await;
    engine.forget(Forget::new().task("Add")).await.unwrap();
    let read = "MATCH (n:Number) WITH n ORDER BY n.value RETURN collect(n.value)";
    assert_eq!(answer(&engine, read).await, "[-7, 10]");
    assert_eq!(collect(&engine, Collection::new().keep_history(0)).await.revoked, 1);
    assert_eq!(answer(&engine, read).await, "[-7, 10]");
}

#[tokio::test]
async fn a_program_without_a_task_leaves_its_results() {
    let (runs, folder) = (Runs::default(), tempfile::tempdir().unwrap());
    let open = |tasks| Engine::builder().tasks(tasks).data_folder(folder.path()).build().unwrap();
    run(&open(runs.arithmetic("1")), sum(1, 2)).await;
    let bare = collect(&open(Vec::new()), Collection::new()).await;
    assert_eq!(
        (bare.after.derivations, Vec::from_iter(bare.unknown_tasks)),
        (1, vec![("Add".into(), 1)])
    );
    run(&open(runs.arithmetic("1")), sum(1, 2)).await;
    assert_eq!(runs.take(), 1);
}

#[tokio::test]
async fn the_least_recently_used_go_first_even_after_a_restart() {
    let (runs, folder) = (Runs::default(), tempfile::tempdir().unwrap());
    let open = || Engine::builder().task(bulky(&runs)).data_folder(folder.path()).build().unwrap();
    let engine = open();
    for value in [1, 2, 3, 4, 5, 2, 1] {
        run(&engine, apply("Bulky", value)).await;
    }
    drop(engine);
    // Once without evicting, since a rewrite has to keep the order too.
    assert_eq!(collect(&open(), Collection::new().keep_history(0)).await.unused, 0);
    let engine = open();
    assert_eq!(collect(&engine, Collection::new().budget(440_000)).await.unused, 2);
    assert_eq!(
        query(&engine, "MATCH (b:Bulky) WITH b ORDER BY b.value RETURN collect(b.value)"),
        "[1, 2, 5]"
    );
}

#[tokio::test]
async fn a_folder_is_collected_down_to_10_mb_while_a_submission_runs() {
    let (runs, gate, folder) = (Runs::default(), Gate::new(), tempfile::tempdir().unwrap());
    let open = || {
        Engine::builder()
            .tasks([bulky(&runs), gate.task(unary("Slow"))])
            .data_folder(folder.path())
            .build()
            .unwrap()
    };
    let engine = open();
    run(&engine, many("Bulky", 1, 10)).await;
    let waiting = "UNWIND range(1, 10) AS n CREATE (:Given {value: n})-[:IN]->(:Bulky)-[:IN]->(s:Slow) RETURN sum(s.value)";
    let running = engine.submit(waiting).unwrap();
    until(|| gate.started.get() == 10).await;
    run(&engine, many("Bulky", 11, 300)).await;
    assert!(size_of(folder.path()) > 30_000_000);

    let collected = collect(&engine, Collection::new().budget(10_000_000)).await;
    assert!((7_500_000..10_000_000).contains(&collected.after.bytes), "{collected:?}");
    assert!(size_of(folder.path()) <= 10_000_000, "{}", size_of(folder.path()));
    gate.open();
    assert_eq!(soon(running.wait()).await.unwrap().value::<i64>().unwrap(), 55);
    assert_nothing_dangles(&engine);
    drop((running, engine));

    let engine = open();
    runs.take();
    assert_eq!(
        (answer(&engine, waiting).await, runs.take(), gate.started.get()),
        ("55".into(), 0, 10)
    );
    assert_eq!(answer(&engine, many("Bulky", 1, 300)).await, "300");
    assert_eq!(runs.take() as u64, collected.unused);
}

#[tokio::test]
async fn an_outcome_that_is_held_stays_readable() {
    let (engine, _) = calculator();
    let outcome = run(&engine, sum(1, 2)).await;
    let tasks = outcome.tasks();
    assert_eq!(collect(&engine, Collection::new().budget(1)).await.after.derivations, 0);
    assert_eq!((outcome.tasks(), engine.history().len()), (tasks, 0));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn submissions_with_expansions_and_copies_go_on_through_constant_collections() {
    let (runs, folder) = (Runs::default(), tempfile::tempdir().unwrap());
    let open = || {
        Engine::builder()
            .task(runs.fib())
            .tasks(runs.arithmetic("1"))
            .data_folder(folder.path())
            .build()
            .unwrap()
    };
    let engine = open();
    let client = |seed: i64| {
        let engine = engine.clone();
        tokio::spawn(async move {
            let copy = "MATCH (n:Number) WITH n LIMIT 5
                CREATE (n)-[:AUGEND]->(s:Number)<-[:ADDEND]-(:Number {value: 1})
                RETURN count(CASE WHEN s.value <> n.value + 1 THEN 1 END)";
            for turn in 0..25 {
                let outcome = run(&engine, ask("Fib", 20)).await;
                assert_eq!(outcome.value::<i64>().unwrap(), 6765);
                let is_right =
                    |it: &cypherflow::TaskReport| it.derivation.is_some_and(|key| key.0 != [0; 16]);
                assert!(outcome.tasks().iter().all(is_right));
                assert_eq!(answer(&engine, sum(seed, turn)).await, (seed + turn).to_string());
                assert_eq!(answer(&engine, copy).await, "0");
            }
        })
    };
    let (clients, mut round, mut removed) = ([0, 1, 2].map(client), 0, 0);
    while !clients.iter().all(|client| client.is_finished()) || removed == 0 {
        round += 1;
        if round % 3 == 0 {
            engine.forget(Forget::new().task("Fib")).await.unwrap();
        }
        let collected = collect(&engine, Collection::new().budget([1, 4000][round % 2])).await;
        removed += collected.unused + collected.revoked;
        assert_nothing_dangles(&engine);
    }
    for client in clients {
        client.await.unwrap();
    }
    let tasks = history(&engine, TASKS);
    drop(engine);
    let engine = open();
    assert_eq!(history(&engine, TASKS), tasks);
    assert_nothing_dangles(&engine);
}

#[tokio::test]
async fn files_go_once_nothing_names_them() {
    let (runs, dial, folder) = (Runs::default(), Dial::default(), tempfile::tempdir().unwrap());
    let engine = dial.builder().task(writer(&runs)).data_folder(folder.path()).build().unwrap();
    run(&engine, many("Written", 1, 3)).await;
    query(&engine, "MATCH (:Given {value: 1})-->(w) CREATE (:Note {file: w.value})");
    let upload = engine.files().write("an upload").unwrap();
    engine
        .forget(Forget::new().matching("MATCH (g:Given)-[r]->() WHERE g.value < 3 RETURN r"))
        .await
        .unwrap();

    assert_eq!(collect(&engine, Collection::new()).await.after.files, 4);
    assert_eq!(collect(&engine, Collection::new().keep_history(0)).await.after.files, 3);
    engine.files().check(&upload).unwrap();
    dial.advance(4000);
    assert_eq!(collect(&engine, Collection::new()).await.after.files, 2);
    assert_eq!(collect(&engine, Collection::new().budget(50_000)).await.unused, 1);
    let noted: File =
        engine.query_blocking("MATCH (n:Note) RETURN n.file").unwrap().value().unwrap();
    assert_eq!(engine.files().stored().unwrap(), [noted]);
    runs.take();
    assert_eq!((answer(&engine, many("Written", 1, 3)).await, runs.take()), ("3".into(), 3));
}

#[tokio::test]
async fn a_file_that_only_an_open_transaction_names_stays() {
    let (runs, folder) = (Runs::default(), tempfile::tempdir().unwrap());
    let engine = Engine::builder().task(writer(&runs)).data_folder(folder.path()).build().unwrap();
    run(&engine, many("Written", 1, 1)).await;
    for commits in [false, true] {
        let mut transaction = engine.begin();
        let note = "MATCH (w:Written) CREATE (:Note {file: w.value})";
        transaction.query(note).await.unwrap();
        transaction.query("CREATE (:Note {file: file('Cargo.toml')})").await.unwrap();
        let kept = if commits { 1 } else { 2 };
        assert_eq!(collect(&engine, Collection::new().budget(1)).await.after.files, kept);
        if commits {
            transaction.commit().await.unwrap();
        } else {
            transaction.roll_back();
        }
        assert_eq!(collect(&engine, Collection::new()).await.after.files, u64::from(commits));
    }
}

#[tokio::test]
async fn a_file_that_only_a_running_submissions_parameter_names_stays() {
    let gate = Gate::new();
    let engine = engine([gate.task(unary("Slow"))]);
    let file: File = engine.query_blocking("RETURN file('Cargo.toml')").unwrap().value().unwrap();
    let waiting = Submission::cypher("CREATE (:Given {value: 1})-[:IN]->(:Slow) RETURN $file");
    let running = engine.submit(waiting.param("file", file)).unwrap();
    until(|| gate.started.get() == 1).await;
    assert_eq!(collect(&engine, Collection::new()).await.after.files, 1);
    gate.open();
    engine.files().check(&soon(running.wait()).await.unwrap().value().unwrap()).unwrap();
}

#[tokio::test]
async fn a_budget_is_kept_in_the_background() {
    let runs = Runs::default();
    let engine = Engine::builder().task(bulky(&runs)).budget(1_000_000).build().unwrap();
    for value in 0..30 {
        run(&engine, apply("Bulky", value)).await;
    }
    until(|| engine.totals().derivations < 10).await;
    assert_eq!(run(&engine, apply("Bulky", 29)).await.counts().cached, 1);
}

#[tokio::test]
async fn a_backup_restores_whole_or_not_at_all() {
    let (runs, scratch) = (Runs::default(), tempfile::tempdir().unwrap());
    let (folder, mut backup) = (scratch.path().join("restored"), Vec::new());
    let engine = engine([writer(&runs)]);
    run(&engine, many("Written", 1, 3)).await;
    query(&engine, "CREATE (:City {name: 'Lyon'})");
    engine
        .forget(Forget::new().matching("MATCH (:Given {value: 1})-[r]->() RETURN r"))
        .await
        .unwrap();
    collect(&engine, Collection::new()).await;
    assert_eq!(engine.backup(&mut backup).unwrap().files, 3);

    let mut random = fastrand::Rng::with_seed(5);
    for turn in 0..24 {
        let (mut bad, at) = (backup.clone(), random.usize(..[1500, backup.len()][turn % 2]));
        match turn % 3 {
            0 => bad.truncate(at),
            1 => bad[at] ^= 1 << random.u8(..8),
            _ => bad.insert(if turn < 3 { backup.len() } else { at }, 7),
        }
        let error = cypherflow::restore(&bad[..], &folder).unwrap_err();
        assert!(matches!(error, RestoreError::Unusable(_)) && !folder.exists(), "{turn}: {error}");
    }
    cypherflow::restore(&backup[..], &folder).unwrap();
    for occupied in [&folder, scratch.path()] {
        assert!(matches!(
            cypherflow::restore(&backup[..], occupied),
            Err(RestoreError::Occupied(_))
        ));
    }

    let restored = Engine::builder().task(writer(&runs)).data_folder(&folder).build().unwrap();
    assert_eq!(history(&restored, TASKS), history(&engine, TASKS));
    assert_eq!(query(&restored, "MATCH (c:City) RETURN c.name"), "'Lyon'");
    runs.take();
    assert_eq!((answer(&restored, many("Written", 1, 3)).await, runs.take()), ("3".into(), 1));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_submission_keeps_the_files_of_facts_that_go_while_it_reads_them() {
    let size = unary("Size").compute(|inputs| {
        Ok([("value", inputs.files().read(&inputs.get("a", "file")?)?.len() as i64)])
    });
    let dial = Dial::default();
    let engine = dial.builder().task(size).build().unwrap();
    let file = engine.files().write("four").unwrap();
    let store = cypherflow::Query::new("CREATE (:Doc {file: $file})").param("file", file);
    engine.query(store).await.unwrap();
    dial.advance(7200);

    // The second file shows that it has its snapshot. It then takes a while to come to the fact.
    let slow =
        "WITH file('Cargo.toml') AS sign UNWIND range(1, 3000) AS x UNWIND range(1, 3000) AS y
                WITH sum(x * y) AS total MATCH (d:Doc) CREATE (d)-[:IN]->(s:Size) RETURN s.value";
    let handle = engine.submit(slow).unwrap();
    until(|| engine.files().stored().unwrap().len() == 2).await;
    query(&engine, "MATCH (d:Doc) DELETE d");
    engine.collect(Collection::new()).await.unwrap();
    assert_eq!(show(soon(handle.wait()).await.unwrap().success().unwrap()), "4");
}
