//! Fields that hold the keys of another bucket.

use cypherflow::{Engine, buckets::Document};
use fastrand::Rng;

use crate::support::{assert_mentions, engine, query};

const ORDER: &str =
    r#"{"customer": "ibm", "items": [{"stock": "a", "quantity": 2}, {"stock": 7, "index": "i"}]}"#;
const REFERENCES: [(&str, &str); 2] = [("items[].stock", "stock"), ("customer", "customer")];

async fn put(engine: &Engine, bucket: &str, key: &str, json: &str) {
    engine.bucket(bucket).put(key, Document::json(json)).await.unwrap();
}

#[tokio::test]
async fn a_declaration_covers_old_and_new_data_and_outlasts_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let open = || Engine::builder().data_folder(folder.path()).build().unwrap();
    let links = "MATCH (:order)-[r]->(t) WITH r, t ORDER BY t.key RETURN collect([type(r), t.key, properties(r)])";
    let a = "['STOCK', 'a', {field: 'items[].stock', index: 0, quantity: 2}]";
    let seven = "['STOCK', '7', {_index: 'i', field: 'items[].stock', index: 1}]";
    let ibm = "['CUSTOMER', 'ibm', {field: 'customer'}]";

    let engine = open();
    put(&engine, "order", "1", ORDER).await;
    put(&engine, "stock", "a", "{}").await;
    engine.bucket("order").set_references(REFERENCES).await.unwrap();
    assert_eq!(query(&engine, links), format!("[{a}]"));
    drop(engine);

    let engine = open();
    put(&engine, "stock", "7", "{}").await;
    query(&engine, "CREATE (:customer {key: 'ibm'})");
    assert_eq!(query(&engine, links), format!("[{seven}, {a}, {ibm}]"));
    assert_eq!(engine.bucket("order").get("1").await.unwrap().unwrap().document.body, ORDER);

    let refusal = engine.bucket("order").set_references([("items[0]", "stock")]).await.unwrap_err();
    assert_mentions(&refusal.to_string(), &["items[0]"]);
    engine.bucket("order").set_references([REFERENCES[1]]).await.unwrap();
    assert_eq!(query(&engine, links), format!("[{ibm}]"));
}

#[tokio::test]
async fn only_other_relationships_block_a_delete_and_unchanged_references_stay() {
    let engine = engine([]);
    engine.bucket("order").set_references(REFERENCES).await.unwrap();
    // A reference that was written anew would take this free slot.
    query(&engine, "CREATE (:X)-[:R]->(:X)");
    put(&engine, "order", "1", ORDER).await;
    put(&engine, "stock", "a", r#"{"quantity": 15}"#).await;
    query(&engine, "MATCH (x:X) DETACH DELETE x");
    let id = || query(&engine, "MATCH ()-[r:STOCK]->() RETURN collect(id(r))");
    let before = id();
    put(&engine, "stock", "a", r#"{"quantity": 14}"#).await;
    put(&engine, "order", "1", &ORDER.replace("ibm", "google")).await;
    put(&engine, "order", "1", &ORDER.replace('2', "3")).await;
    assert_eq!(id(), before);
    assert_eq!(query(&engine, "MATCH ()-[r:STOCK]->() RETURN r.quantity"), "3");

    query(&engine, "MATCH (s:stock) CREATE (:Shelf)-[:HOLDS]->(s)");
    assert!(engine.query("MATCH (s:stock) DELETE s").await.is_err());
    assert_eq!(id(), before);
    query(&engine, "MATCH (s:stock)<-[r:HOLDS]-() DELETE s, r");
    assert_eq!(id(), "[]");
}

#[tokio::test]
async fn after_random_writes_the_relationships_equal_a_join_of_the_documents() {
    let linked = "MATCH (o)-[r:STOCK]->(s) WITH [o.key, r.index, s.key, r.n] AS row ORDER BY row RETURN collect(row)";
    let joined = "MATCH (o:order) UNWIND range(0, size(coalesce(o.items, [])) - 1) AS i
                  MATCH (s:stock) WHERE s.key = o.items[i].stock
                  WITH [o.key, i, s.key, o.items[i].n] AS row ORDER BY row RETURN collect(row)";
    let mut nonempty = 0;
    for seed in 0..8 {
        let (engine, mut rng) = (engine([]), Rng::with_seed(seed));
        engine.bucket("order").set_references(REFERENCES).await.unwrap();
        for step in 0..200 {
            let (a, b, n) = (rng.u8(..4).to_string(), rng.u8(..4), rng.u8(..3));
            let bucket = ["order", "stock"][rng.usize(..2)];
            let one = format!("MATCH (x:{bucket} {{key: '{a}'}})");
            let items =
                format!(r#"{{"items": [{{"stock": "{b}", "n": {n}}}, {{"stock": "{n}"}}]}}"#);
            match rng.u8(..13) {
                0..4 => put(&engine, bucket, &a, &items).await,
                4 => drop(engine.bucket(bucket).delete(&a).await.unwrap()),
                other => {
                    let change = match other {
                        5 => "DELETE x".into(),
                        6 => format!("SET x.key = '{b}'"),
                        7 => format!("SET x.items = [{{stock: '{b}'}}] + x.items"),
                        8 => format!("REMOVE x:{bucket}"),
                        9 => "SET x:order:stock".into(),
                        10 => "MATCH (x)-[r]-() DELETE r".into(),
                        11 => "MATCH (x)-[r]-() SET r.n = 9".into(),
                        _ => format!("DELETE x CREATE (:{bucket} {{key: '{a}'}})"),
                    };
                    if let Err(error) = engine.query(format!("{one} {change}")).await {
                        assert_mentions(&error.to_string(), &["allows only one"]);
                    }
                }
            }
            let expected = query(&engine, joined);
            assert_eq!(query(&engine, linked), expected, "seed {seed}, step {step}");
            nonempty += usize::from(expected != "[]");
        }
    }
    assert!(nonempty > 800, "{nonempty}");
}
