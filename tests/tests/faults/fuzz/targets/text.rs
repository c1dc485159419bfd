//! Cypher, JSON and the demos' languages.

use std::sync::LazyLock;

use cypherflow::{Engine, Value, buckets::Document, parse_json};
use cypherflow_cypher::{
    Types, check, check_expression, parse, parse_expression, parse_pattern, split_statements,
};
use cypherflow_server::typed;

use super::{FACTS, SUM, Target, block_on, builder, fill, texts};

static ENGINE: LazyLock<Engine> = LazyLock::new(|| fill(builder().build().unwrap()));

pub const CYPHER: Target = Target {
    name: "cypher",
    seeds: statements,
    run: |bytes| {
        let text = &*String::from_utf8_lossy(bytes);
        let outcomes = [
            parse(text).and_then(|statement| {
                assert_eq!(parse(&text[statement.span.range()]).as_ref(), Ok(&statement));
                check(&statement)
            }),
            parse_expression(text).and_then(|expr| check_expression(&expr, &[("a", Types::NODE)])),
            parse_pattern(text).map(drop),
        ];
        for error in outcomes.iter().filter_map(|it| it.as_ref().err()) {
            assert!(text.get(error.span.range()).is_some(), "{error:?} points outside the text");
            assert!(error.render(text).starts_with(&error.message));
        }
        assert!(text.ends_with(split_statements(text).1));
        outcomes[0].is_ok()
    },
};

/// Plans and runs a statement, in a transaction that is rolled back.
pub const QUERY: Target = Target {
    name: "query",
    seeds: statements,
    run: |bytes| fileless(bytes).is_some_and(|text| block_on(ENGINE.begin().query(text)).is_ok()),
};

pub const SUBMISSION: Target = Target {
    name: "submission",
    seeds: statements,
    run: |bytes| fileless(bytes).is_some_and(|text| block_on(ENGINE.run(text)).is_ok()),
};

/// Typed JSON loses nothing, and a bucket gives a document back byte for byte.
pub const JSON: Target = Target {
    name: "json",
    seeds: || {
        texts(&[
            r#"{"b": 20.50, "a": [1, -0, 1e3, null, {"": "\u00e9\ud83d\ude00\n"}], "_key": true}"#,
            r#"[{"$int": "9007199254740993"}, {"$float": "NaN"}, {"$map": {"$a": 1}}]"#,
            " {\"key\":null,\"value\" :\t123456789012345678901234567890,\"asPut\":{}} ",
            r#""text""#,
        ])
    },
    run: |bytes| {
        let text = &*String::from_utf8_lossy(bytes);
        if let Ok(value) = parse_json(text) {
            let debug = |value: &Value| format!("{value:?}");
            assert_eq!(debug(&typed::untag(&typed::tag(&value)).unwrap()), debug(&value));
            typed::untag(&value).ok();
        }
        let bucket = ENGINE.bucket("documents");
        let is_stored = block_on(bucket.put("key", Document::json(text))).is_ok();
        if is_stored {
            serde_json::from_str::<serde::de::IgnoredAny>(text.trim_start_matches('\u{feff}'))
                .unwrap();
            assert_eq!(block_on(bucket.get("key")).unwrap().unwrap().document.body, text);
        }
        is_stored
    },
};

pub const DEMOS: Target = Target {
    name: "demos",
    seeds: || {
        let board = r#"{"board": [1,1,0, 2,2,0, 0,0,0], "move": "X2"}"#;
        texts(&["(2 + 3.5) * -4 / (1e3 - 7)", "1/0 + 2*3", board, "3455", "orders"])
    },
    run: |bytes| {
        static DEMOS: LazyLock<[Engine; 3]> = LazyLock::new(|| {
            let demos = [calculator::engine(), tictactoe::engine(), shop::engine()];
            demos.map(|demo| demo.build().unwrap())
        });
        let text = &*String::from_utf8_lossy(bytes);
        DEMOS.iter().filter(|demo| block_on(demo.run(text)).is_ok()).count() > 0
    },
};

/// In the library, `file()` reads whatever the process may.
fn fileless(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes).ok().filter(|text| !text.to_lowercase().contains("file"))
}

fn statements() -> Vec<Vec<u8>> {
    texts(&[
        FACTS,
        SUM,
        "MATCH (:N {value: 2})-[:PART]->(s:Sum)<-[:PART]-(:N {value: 4}) RETURN s.value",
        "MATCH p = (a:Person)-[r:KNOWS|LINK*0..3]-(b) WHERE a.born > 1 RETURN p, length(p), r[0]",
        "MATCH p = shortestPath((a {name: 'Ada'})-[*]->(b:Person)) WHERE a <> b RETURN nodes(p)",
        "UNWIND range(1, 9, 2) AS n WITH n % 3 AS k, collect(DISTINCT n) AS l \
         RETURN k, l[1..-1], reduce(s = 0, x IN l | s + x) ORDER BY k DESC SKIP 1 LIMIT 2",
        "RETURN substring('héllo', 1, 3), left('é', 1), split('a,b', ','), replace('ab', '', 'c'), \
         toInteger('12'), round(1.55, 1), 7 / -1, 2 ^ 3, abs(-1), 'a' =~ '[a-z]+', 0x1F, '\\u00e9'",
        "MATCH (n) OPTIONAL MATCH (n)-[r]->(m) RETURN n {.name, m}, count(r), avg(n.born), \
         percentileDisc(n.born, 0.5), max(m.name)",
        "MERGE (a:Person {name: 'Cy'}) ON CREATE SET a += {x: 1} ON MATCH SET a:New \
         FOREACH (n IN [1, 2] | CREATE (a)-[:LINK {weight: n}]->(:Vertex {expiresAt: n})) RETURN *",
        "MATCH (a:Person) WHERE EXISTS { (a)-->() } REMOVE a.born, a:Ä DETACH DELETE a",
        "MATCH (a) RETURN CASE WHEN a.is THEN [(a)--(b) | b.name] ELSE [x IN keys(a) WHERE x < 'n'] \
         END AS x UNION RETURN any(x IN [1, null] WHERE x IN [2]) AS x",
        "MATCH (a:Person) CREATE (a)-[:KNOWS]->(b:N {value: a.born})-[:PART]->(s:Sum) \
         WITH s, b WHERE s.value > 0 RETURN b, s",
        "EXPLAIN MATCH (a:Person {name: 'Ada'}), (b) WHERE b.name STARTS WITH a.name RETURN b",
        "CALL db.labels() YIELD label RETURN label",
    ])
}
