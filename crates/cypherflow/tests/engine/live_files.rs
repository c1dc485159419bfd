//! Live submissions that read files.

use std::{fs, time::Duration};

use cypherflow::{Collection, Status, Value, Watch};

use crate::{
    files::{Desk, alter_stealthily},
    live::{changes, next},
    support::*,
};

const TEXTS: &str = "UNWIND files('notes/**/*.txt') AS f
                     CREATE (:Doc {value: f {.size, .blake3}})-[:IN]->(t:Text) RETURN t.value";

/// Gives it the time for several looks.
async fn assert_quiet(watch: &mut Watch) {
    let update = tokio::time::timeout(Duration::from_millis(500), watch.next()).await;
    assert!(update.is_err(), "{update:?}");
}

#[tokio::test]
async fn files_come_change_and_go_and_content_decides() {
    let desk = Desk::with(&[("notes/a.txt", "one")]);
    let (engine, path) = (desk.open([]), desk.path("notes/a.txt"));
    let mut watch = engine.watch(desk.ask(TEXTS));
    assert_eq!((changes(&next(&mut watch).await), desk.runs.take()), ("+0: 'one'".into(), 1));

    desk.write("notes/a.txt", "one");
    desk.write("notes/unmatched.md", "x");
    assert_quiet(&mut watch).await;
    assert_eq!(engine.history().count(), 1);

    alter_stealthily(&path);
    assert_eq!(changes(&next(&mut watch).await), "-0: 'one'; +0: '#ne'");
    desk.write("notes/.a.txt.swap", "two");
    fs::rename(desk.path("notes/.a.txt.swap"), &path).unwrap();
    assert_eq!(
        (changes(&next(&mut watch).await), desk.runs.take()),
        ("-0: '#ne'; +0: 'two'".into(), 2)
    );

    (0..50).for_each(|n| desk.write(&format!("notes/new/{n}.txt"), &n.to_string()));
    assert_eq!((next(&mut watch).await.added.len(), desk.runs.take()), (50, 50));
    fs::remove_dir_all(desk.path("notes/new")).unwrap();
    assert_eq!((next(&mut watch).await.removed.len(), desk.runs.take()), (50, 0));
}

#[tokio::test]
async fn it_waits_for_a_missing_file_that_an_expansion_asked_for() {
    let desk = Desk::with(&[]);
    let engine = desk.open([desk.runs.expander("Size", "RETURN file($n).size AS value")]);
    let mut watch = engine.watch(desk.ask("CREATE (s:Size {n: 'later/a.txt'}) RETURN s.value"));
    assert_mentions(&next(&mut watch).await.errors[0], &["later/a.txt"]);
    assert_quiet(&mut watch).await;
    assert_eq!(engine.history().count(), 1);

    desk.write("later/a.txt", "four");
    while next(&mut watch).await.added != [(0, vec![4.into()])] {}
    fs::remove_file(desk.path("later/a.txt")).unwrap();
    assert_eq!(next(&mut watch).await.status, Status::Failed);
}

#[cfg(unix)]
#[tokio::test]
async fn it_follows_a_link_only_within_the_served_folder() {
    let desk = Desk::with(&[("served/a", "1"), ("served/b", "22"), ("secret", "333")]);
    let link_to = |target: &str| {
        std::os::unix::fs::symlink(target, desk.path("new")).unwrap();
        fs::rename(desk.path("new"), desk.path("served/link")).unwrap();
    };
    link_to("a");
    let engine = desk.open([]);
    engine.files().confine(Some(&desk.path("served")), &[]).unwrap();
    let mut watch = engine.watch("RETURN file('link').size");
    assert_eq!(changes(&next(&mut watch).await), "+0: 1");
    link_to("b");
    assert_eq!(changes(&next(&mut watch).await), "-0: 1; +0: 2");
    link_to("../secret");
    assert_mentions(&next(&mut watch).await.errors[0], &["leads outside"]);

    let submissions = engine.history().count();
    desk.write("secret", "4444");
    assert_quiet(&mut watch).await;
    assert_eq!(engine.history().count(), submissions);
}

#[tokio::test]
async fn a_collection_spares_the_files_that_it_needs_and_no_others() {
    let desk = Desk::with(&[("a.txt", "input"), ("b.txt", "another's")]);
    let echo = desk.runs.task(unary("Echo"), |inputs| {
        Ok([("value", inputs.files().write(inputs.get::<String>("a", "value")?)?)])
    });
    let engine = desk.open([echo]);
    engine.query("CREATE (:Word {value: 'first'})").await.unwrap();
    let ask = "MATCH (w:Word) CREATE (w)-[:IN]->(e:Echo)-[:IN]->(t:Text) RETURN t.value, file('a.txt').size";
    let mut watch = engine.watch(desk.ask(ask));
    next(&mut watch).await;
    for word in ["second", "third"] {
        engine.query(format!("MATCH (w:Word) SET w.value = '{word}'").as_str()).await.unwrap();
        assert_eq!(next(&mut watch).await.added, [(0, vec![Value::from(word), 5.into()])]);
        run(&engine, desk.ask("RETURN file('b.txt').size")).await;
        engine.collect(Collection::new().budget(0)).await.unwrap();
    }
    let stored = || ["input", "third", "second", "another's"].map(|it| desk.blob(it).exists());
    assert_eq!(stored(), [true, true, false, false]);

    drop(watch);
    soon(async {
        while stored() != [false; 4] {
            engine.collect(Collection::new().budget(0)).await.unwrap();
        }
    })
    .await;
}
