//! Documents under keys.

use std::time::Duration;

use cypherflow::{
    Engine, Error, Query, Record,
    buckets::{BucketError, Document, Put},
};
use fastrand::Rng;

use crate::support::{Dial, assert_mentions, calculator, engine, query};

async fn body(engine: &Engine, bucket: &str, key: &str) -> String {
    engine.bucket(bucket).get(key).await.unwrap().unwrap().document.body.to_string()
}

const NAMES: &str = r#"a b value key _key __key expiresAt taskId graphId derivation asPut _asPut _ é
    valueType implicit \u0078 \"\\ a.b"#;
const SCALARS: &str = r#"null true false 0 -0 7 320.00 0.5 1e3 1E+400 -1.0e-7 9223372036854775807
    9223372036854775808 -123456789012345678901234567890 "" "0" "é" "\u00e9\/" "\\" "\"]," "\ud83d\ude00" "\n""#;

fn random_json(rng: &mut Rng, depth: usize, is_spaced: bool) -> String {
    let space = |rng: &mut Rng| ["", "", " ", "\r\n\t"][if is_spaced { rng.usize(..4) } else { 0 }];
    let mut names: Vec<_> = NAMES.split_whitespace().chain([""]).collect();
    rng.shuffle(&mut names);
    let names = &names[..rng.usize(..5)];
    let inner = |rng: &mut Rng| random_json(rng, depth - 1, is_spaced);
    let text = match if depth == 0 { 0 } else { rng.u8(..4) } {
        0 => rng.choice(Vec::from_iter(SCALARS.split_whitespace())).unwrap().to_owned(),
        1 => format!(
            "[{}{}]",
            Vec::from_iter(names.iter().map(|_| inner(rng))).join(","),
            space(rng)
        ),
        _ => {
            let field = |name| format!("{}\"{name}\"{}:{}", space(rng), space(rng), inner(rng));
            format!("{{{}{}}}", Vec::from_iter(names.iter().map(field)).join(","), space(rng))
        }
    };
    format!("{}{text}{}", space(rng), space(rng))
}

#[tokio::test]
async fn random_documents_come_back_as_they_were_put_also_after_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let open = || Engine::builder().data_folder(folder.path()).build().unwrap();
    let (engine, mut puts) = (open(), tokio::task::JoinSet::new());
    for seed in 0..2000 {
        let (mut rng, engine) = (Rng::with_seed(seed), engine.clone());
        let mark = if seed % 17 == 0 { "\u{feff}" } else { "" };
        let json = format!("{mark}{}", random_json(&mut rng, 3, seed % 2 == 0));
        let document = match seed % 7 {
            0 => Document::text(json),
            1 => Document { content_type: "text/csv".into(), body: json.into() },
            2 => Document { content_type: "application/ld+json; v=1".into(), body: json.into() },
            _ => Document::json(json),
        };
        let bucket = if seed % 5 == 0 { "Vertex" } else { "doc" };
        puts.spawn(async move {
            let stored = engine.bucket(bucket).put(&seed.to_string(), document.clone()).await;
            (bucket, seed.to_string(), document, stored.unwrap().version)
        });
    }
    let all = puts.join_all().await;
    drop(engine);
    let engine = open();
    for (bucket, key, document, version) in all {
        let entry = engine.bucket(bucket).get(&key).await.unwrap().unwrap();
        assert_eq!(
            (entry.document, entry.version, entry.expires_at),
            (document, version, None),
            "{key}"
        );
    }
}

#[tokio::test]
async fn cypher_reads_the_fields_and_its_changes_leave_the_rest_as_it_was() {
    let engine = engine([]);
    let put = r#"{"total": 320.00, "key": "mine", "n": null, "big": 18446744073709551616, "a": [1.50, 2], "z": 1}"#;
    let stored = engine.bucket("order").put("1", Document::json(put)).await.unwrap();
    let read = "MATCH (o:order {key: '1', _key: 'mine', total: 320, big: '18446744073709551616'}) RETURN o.a[1]";
    assert_eq!(query(&engine, read), "2");

    query(&engine, "MATCH (o:order) SET o.a = o.a + 3, o.state = 'paid' REMOVE o.z");
    let entry = engine.bucket("order").get("1").await.unwrap().unwrap();
    let changed = r#"{"total": 320.00, "key": "mine", "n": null, "big": 18446744073709551616, "a": [1.50, 2,3],"state":"paid"}"#;
    assert_eq!(entry.document, Document::json(changed));
    assert_ne!(entry.version, stored.version);
    query(&engine, "MATCH (o:order) SET o.total = 1.5, o.n = 2");
    assert_mentions(
        &body(&engine, "order", "1").await,
        &[r#"{"total": 1.5, "key": "mine", "n": 2,"#],
    );

    engine.bucket("note").put("1", Document::text("hello")).await.unwrap();
    for (change, expected) in [
        ("n.value = 'bye'", Document::text("bye")),
        ("n.value = 5", Document::json("5")),
        ("n.seen = true", Document::json(r#"{"seen":true,"value":5}"#)),
        (
            "n.asPut = 'application/json\\n{\"seen\": [oops'",
            Document::json(r#"{"seen":true,"value":5}"#),
        ),
    ] {
        query(&engine, &format!("MATCH (n:note) SET {change}"));
        assert_eq!(engine.bucket("note").get("1").await.unwrap().unwrap().document, expected);
    }
}

#[tokio::test]
async fn no_value_is_stored_twice() {
    let engine = engine([]);
    for (document, expected) in [
        (Document::text("words"), None),
        (Document::json(r#"{"a":"words","b":[1]}"#), None),
        (
            Document::json(r#"{"b": "words", "a": 1.50}"#),
            Some("application/json\n{\"b\": 0, \"a\": 1.50}"),
        ),
    ] {
        engine.bucket("b").put("k", document).await.unwrap();
        let rows = engine.query("MATCH (n:b) RETURN n.asPut").await.unwrap();
        assert_eq!(rows.value::<Option<&str>>().unwrap(), expected);
    }
}

#[tokio::test]
async fn bad_documents_and_buckets_are_refused_with_their_cause() {
    let (engine, _) = calculator();
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    for (bucket, json, cause) in [
        ("b", "{quantity: 15}", "line 1 column 2"),
        ("b", r#"{"a": 1, "a": 2}"#, "two fields named `a`"),
        ("b", &deep, "128 deep"),
        ("Number", "{}", "label of results"),
        ("", "{}", "needs a name"),
    ] {
        let refusal = engine.bucket(bucket).put("k", Document::json(json)).await.unwrap_err();
        assert_mentions(&refusal.to_string(), &[cause]);
    }
    assert!(engine.bucket("Number").get("k").await.is_err());
    assert_eq!(query(&engine, "MATCH (n) RETURN count(n)"), "0");
}

#[tokio::test]
async fn a_key_is_unique_against_cypher_and_create() {
    let engine = engine([]);
    engine.bucket("b").create("k", Document::text("first")).await.unwrap();
    let again = engine.bucket("b").create("k", Document::text("second")).await;
    assert!(matches!(again, Err(BucketError::Exists(_))));
    let twin = engine.query("CREATE (:b {key: 'k'})").await.unwrap_err();
    assert_mentions(&twin.to_string(), &["only one :b"]);
    assert_eq!(body(&engine, "b", "k").await, "first");

    query(&engine, "CREATE (:Song {key: 'C'}), (:Song {key: 'C'})");
    assert_mentions(&engine.bucket("Song").get("C").await.unwrap_err().to_string(), &["2 :Song"]);
    assert!(engine.bucket("Song").put("D", Document::text("")).await.is_err());
}

#[tokio::test(flavor = "multi_thread")]
async fn conditional_writes_lose_no_update() {
    let folder = tempfile::tempdir().unwrap();
    let engine = Engine::builder().data_folder(folder.path()).build().unwrap();
    engine.bucket("b").put("n", Document::json("0")).await.unwrap();
    let increment = |engine: Engine| async move {
        loop {
            let entry = engine.bucket("b").get("n").await.unwrap().unwrap();
            let next =
                Document::json((entry.document.body.parse::<u32>().unwrap() + 1).to_string());
            match engine.bucket("b").put("n", Put::new(next).only_if(entry.version)).await {
                Err(BucketError::Unmet(_)) => {}
                stored => break stored.unwrap(),
            }
        }
    };
    tokio::task::JoinSet::from_iter((0..30).map(|_| increment(engine.clone()))).join_all().await;
    assert_eq!(body(&engine, "b", "n").await, "30");
}

#[tokio::test]
async fn a_small_write_that_fails_or_panics_is_undone_alone() {
    let engine = engine([]);
    let write = |n: i64| {
        engine.write_facts(move |facts| {
            facts.create_node(Record::new("N", [("n", n)]))?;
            assert_ne!(n, 2, "this write panics");
            if n == 1 { Err(Error::Refused("no".into())) } else { Ok(()) }
        })
    };
    let (a, b, c, d) = tokio::join!(write(0), write(1), write(2), write(3));
    assert_eq!([a, b, c, d].map(|it| it.is_ok()), [true, false, false, true]);
    assert_eq!(query(&engine, "MATCH (n:N) WITH n ORDER BY n.n RETURN collect(n.n)"), "[0, 3]");
}

#[tokio::test]
async fn pages_of_keys_follow_every_write() {
    let (engine, mut rng) = (engine([]), Rng::with_seed(1));
    let (bucket, mut model) = (engine.bucket("b"), std::collections::BTreeSet::new());
    let word = |rng: &mut Rng, most| -> String {
        (0..rng.usize(..=most)).map(|_| ['a', 'b', '/', 'é', '\0'][rng.usize(..5)]).collect()
    };
    for round in 0..3000 {
        let key = word(&mut rng, 6);
        match rng.u8(..4) {
            0 => assert_eq!(bucket.delete(&key).await.unwrap().is_some(), model.remove(&key)),
            1 => {
                engine
                    .query(Query::new("MERGE (:b {key: $key})").param("key", &*key))
                    .await
                    .unwrap();
                model.insert(key);
            }
            _ => assert_eq!(
                bucket.put(&key, Document::text("")).await.unwrap().is_new,
                model.insert(key)
            ),
        }
        if round % 100 == 0 {
            let (prefix, limit) = (word(&mut rng, 2), rng.usize(1..40));
            let mut page = bucket.list(&prefix, None, limit).await.unwrap();
            let mut listed = page.keys;
            while let Some(after) = page.next {
                page = bucket.list(&prefix, Some(&after), limit).await.unwrap();
                assert!((1..=limit).contains(&page.keys.len()));
                listed.extend(page.keys);
            }
            assert_eq!(
                listed,
                Vec::from_iter(model.iter().filter(|it| it.starts_with(&prefix)).cloned())
            );
        }
    }
    assert_eq!(engine.buckets().await.unwrap()[0].count, model.len() as u64);
}

#[tokio::test]
async fn a_key_expires_with_its_references_and_can_be_created_again() {
    let clock = Dial::default();
    let engine = clock.builder().build().unwrap();
    let (stock, brief) =
        (engine.bucket("stock"), Put::new(Document::text("x")).ttl(Duration::from_secs(5)));
    let links = || query(&engine, "MATCH ()-[r:STOCK]->() RETURN count(r)");
    engine.bucket("order").set_references([("stock", "stock")]).await.unwrap();
    engine.bucket("order").put("1", Document::json(r#"{"stock":"a"}"#)).await.unwrap();
    for key in ["a", "b"] {
        stock.put(key, brief.clone()).await.unwrap();
    }
    stock.put("b", Document::text("for ever")).await.unwrap();
    clock.advance(4);
    assert_eq!((body(&engine, "stock", "a").await, links()), ("x".into(), "1".into()));
    clock.advance(1);
    assert_eq!((stock.get("a").await.unwrap(), links()), (None, "0".into()));
    assert_eq!(stock.list("", None, 9).await.unwrap().keys, ["b"]);
    assert_eq!(engine.buckets().await.unwrap()[1].count, 1);
    stock.create("a", brief).await.unwrap();
    assert_eq!(links(), "1");
    assert_eq!(stock.list("", None, 9).await.unwrap().keys, ["a", "b"]);
}

#[tokio::test]
async fn the_bucket_vertex_holds_the_values_of_vertices() {
    use cypherflow::lantern::{Scalar, Vertex};

    let engine = engine([]);
    let (lantern, bucket) = (engine.lantern(), engine.bucket("Vertex"));
    for (value, document, read_back) in [
        (Scalar::Int64(42), Document::json("42"), Scalar::Int32(42)),
        (Scalar::Nil(false), Document::json("null"), Scalar::Nil(true)),
        (Scalar::String("a".into()), Document::text("a"), Scalar::String("a".into())),
        (Scalar::Bytes(vec![0]), Document::json(r#"{"base64":"AA=="}"#), Scalar::Bytes(vec![0])),
    ] {
        let vertex = Vertex { key: "put".into(), value: Some(value), expiration: None };
        lantern.put_vertices([vertex]).await.unwrap();
        assert!(engine.query("CREATE (:Vertex {key: 'put'})").await.is_err());
        assert_eq!(bucket.get("put").await.unwrap().unwrap().document, document);
        bucket.put("copy", document).await.unwrap();
        assert_eq!(lantern.vertex("copy").await.unwrap().unwrap().value, Some(read_back));
    }
}
