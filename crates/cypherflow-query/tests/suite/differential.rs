//! Optimised plans against unoptimised ones. `CYPHERFLOW_SEEDS` sets how many seeds are tried.

use std::{collections::BTreeSet, env};

use cypherflow_graph::Value;
use cypherflow_query::{Category, Context, Limits, Pass, Passes};
use fastrand::Rng;

use crate::{
    generator::{Generator, graph},
    support::{Db, show},
};

fn seeds(usual: u64) -> std::ops::Range<u64> {
    let asked = env::var("CYPHERFLOW_SEEDS").ok().and_then(|count| count.parse().ok());
    0..asked.unwrap_or(usual)
}

/// The rows and what the graph holds afterwards; `None` if the statement gives too much to compare.
fn outcome(db: &Db, text: &str, passes: Passes) -> Option<[Vec<String>; 2]> {
    let limits = Limits { time: std::time::Duration::from_secs(2), memory: 2 << 20 };
    let (mut db, context) = (db.clone(), Context { limits, ..Context::default() });
    let rows = match db.run_with(text, passes, &context) {
        Ok(rows) => rows,
        Err(error) if error.category() == Category::Limit => return None,
        Err(error) => panic!("{error}\n{text}"),
    };
    let lines = |rows: Vec<Vec<Value>>, ordered: bool| {
        let mut lines: Vec<_> = rows.chunks(1).map(show).collect();
        if !ordered {
            lines.sort();
        }
        lines
    };
    let nodes = if rows.stats.is_empty() { Vec::new() } else { db.run("MATCH (n) RETURN n").rows };
    Some([lines(rows.rows, text.contains("ORDER BY")), lines(nodes, false)])
}

/// Returns the operators of the optimised plan, if the statement had any rows to compare.
fn compare(db: &Db, text: &str, seed: u64) -> Vec<&'static str> {
    let Some(plain) = outcome(db, text, Passes::NONE) else { return Vec::new() };
    let dropped = Pass::ALL[seed as usize % Pass::ALL.len()];
    for passes in [Passes::ALL, Passes::ALL.without(dropped)] {
        let optimised = outcome(db, text, passes);
        assert!(
            optimised.as_ref().is_none_or(|found| *found == plain),
            "seed {seed}, {passes:?}: {text}\n{optimised:?}\n{plain:?}"
        );
    }
    let plan = db.clone().run(&format!("EXPLAIN {text}")).plan.unwrap();
    plan.operators.iter().map(|operator| operator.name).filter(|_| !plain[0].is_empty()).collect()
}

#[test]
fn patterns_agree() {
    let mut operators = BTreeSet::new();
    for seed in seeds(3000) {
        let mut rng = Rng::with_seed(seed);
        let (nodes, rels) = (rng.u32(2..7), rng.u32(1..8));
        let db = Db(graph(&mut rng, nodes, rels));
        operators.extend(compare(&db, &Generator::new(&mut rng).statement(), seed));
    }
    for wanted in [
        "Seek",
        "SeekById",
        "Choose",
        "HashJoin",
        "Reach",
        "Walk",
        "Top",
        "BatchScan",
        "Endpoint",
        "AllShortestPaths",
    ] {
        assert!(operators.contains(wanted), "no statement used {wanted}");
    }
}

#[test]
fn scans_agree() {
    let db = Db(graph(&mut Rng::with_seed(0), 2500, 300));
    let mut batched = 0;
    for seed in seeds(3000).step_by(12) {
        let text = Generator::new(&mut Rng::with_seed(seed)).scan();
        batched += usize::from(compare(&db, &text, seed).contains(&"BatchScan"));
    }
    assert!(batched > 50);
}

/// From a node with many relationships, a plan may look the next node up instead.
#[test]
fn steps_from_hubs_agree() {
    let statements = [
        "MATCH (a) WITH a MATCH (a)-[r:R]->(b {u: 1}) RETURN a.u, r.u",
        "MATCH (a:A) OPTIONAL MATCH (a)-[r]-(b:B {i: a.i})-[s:S]->({u: 0}) RETURN a.u, count(r), sum(b.u * s.u)",
        "MATCH (a) WITH a MATCH (a)<-[r]-(b) WHERE b.u IN [0, 2] RETURN a.u, r.u",
        "MATCH (a) UNWIND [1, 9, 9] AS u MERGE (a)-[r:R]->(b:A {u: u}) RETURN a.u, count(DISTINCT r)",
    ];
    for seed in seeds(3000).step_by(300) {
        let db = Db(graph(&mut Rng::with_seed(seed), 4, 200));
        let chose = statements.map(|text| compare(&db, text, seed).contains(&"Choose"));
        assert!(chose[0] && chose[2] && chose[3], "seed {seed}");
    }
}

/// A walk starts to remember nodes only after a few hundred, and single hops never do.
#[test]
fn long_walks_are_their_single_hops() {
    for seed in seeds(3000).step_by(300) {
        let mut db = Db(graph(&mut Rng::with_seed(seed), 12, 36));
        let ending = "(b:A) WHERE all(r IN relationships(p) WHERE r.i > -2) RETURN count(*), sum(relationships(p)[2].u * b.u)";
        let mut ask = |hops: &str| db.answer(&format!("MATCH p = ({{u: 0}}){hops}{ending}"));
        assert_eq!(ask("-[*6]-"), ask(&["--"; 6].join("()")), "seed {seed}");
        let mut count = |hops: String| {
            db.run(&format!("MATCH ({{u: 0}}){hops}(:A) RETURN count(*)")).rows[0][0].as_i64()
        };
        let each: Option<i64> = (1..=5).map(|length| count(vec!["--"; length].join("()"))).sum();
        assert_eq!(count("-[*..5]-".into()), each, "seed {seed}");
    }
}

/// The search has no unoptimised form, so it is compared with the least of all trails.
#[test]
fn shortest_paths_are_the_shortest_trails() {
    for seed in seeds(3000).step_by(10) {
        let mut rng = Rng::with_seed(seed);
        let mut db = Db(graph(&mut rng, 6, 8));
        let arrow =
            rng.choice(["-[*]->", "<-[*0..]-", "-[*]-", "-[:R*..3]-", "-[*..2]->"]).unwrap();
        let test = rng
            .choice(["true", "length(p) > 1", "all(r IN relationships(p) WHERE r.i > 0)"])
            .unwrap();
        let mut ask = |pattern: String, rest: &str| {
            let rows =
                db.run(&format!("MATCH p = {pattern} WHERE {test} {rest} ORDER BY a.u, b.u, x"));
            show(&rows.rows)
        };
        let pattern = format!("(a){arrow}(b)");
        let least = "WITH a, b, min(length(p)) AS n, collect(p) AS paths";
        assert_eq!(
            ask(format!("allShortestPaths({pattern})"), "RETURN a.u, b.u, p AS x"),
            ask(
                pattern.clone(),
                &format!("{least} UNWIND [p IN paths WHERE length(p) = n] AS x RETURN a.u, b.u, x")
            ),
            "seed {seed}"
        );
        assert_eq!(
            ask(format!("shortestPath({pattern})"), "RETURN a.u, b.u, length(p) AS x"),
            ask(pattern, "RETURN a.u, b.u, min(length(p)) AS x"),
            "seed {seed}"
        );
    }
}
