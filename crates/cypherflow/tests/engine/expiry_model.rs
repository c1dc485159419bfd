//! Random writes, jumps of the clock and restarts, against a twin that drops what expires on the spot.

use std::collections::BTreeMap;

use cypherflow::{
    Engine, Error, Query, Value,
    graph::{GraphError, GraphWrite},
};
use fastrand::Rng;

use crate::support::Dial;

const KEYS: i64 = 40;

/// A weight, and when it expires.
type Contribution = (f32, Option<i64>);

#[derive(Default)]
struct Twin {
    /// When each key expires.
    nodes: BTreeMap<i64, Option<i64>>,
    /// The contributions to each pair. They are eighths, so they add up exactly.
    links: BTreeMap<(i64, i64), Vec<Contribution>>,
}

impl Twin {
    fn age(&mut self, now: i64) {
        self.nodes.retain(|_, until| until.is_none_or(|until| until > now));
        self.links.retain(|(from, to), parts| {
            parts.retain(|part| part.1.is_none_or(|until| until > now));
            !parts.is_empty() && self.nodes.contains_key(from) && self.nodes.contains_key(to)
        });
    }

    fn check(&self, engine: &Engine, seed: u64) {
        let read = |text| engine.query_blocking(text).unwrap().values().to_vec();
        let nodes = self
            .nodes
            .iter()
            .map(|(&key, &until)| vec![key.into(), until.map_or(Value::Null, Value::from)]);
        let found = read("MATCH (v:V) RETURN v.key, v.expiresAt ORDER BY v.key");
        assert_eq!(found, Vec::from_iter(nodes), "seed {seed}");
        let links = self.links.iter().map(|(&(from, to), parts)| {
            let weight = parts.iter().fold(0.0, |sum, part| sum + f64::from(part.0));
            vec![Value::from(from), to.into(), weight.into()]
        });
        let found = read("MATCH (a)-[r]->(b) RETURN a.key, b.key, r.weight ORDER BY a.key, b.key");
        assert_eq!(found, Vec::from_iter(links), "seed {seed}");
    }

    /// Adds a batch of contributions, most of them around key 0, and sometimes undoes it.
    fn contribute(&mut self, engine: &Engine, random: &mut Rng) {
        let key = |random: &mut Rng| if random.bool() { 0 } else { random.i64(0..KEYS) };
        let batch = (0..random.usize(..120)).map(|_| {
            let until = (random.u8(..50) > 0).then(|| engine.now() + random.i64(-500..6000));
            ((key(random), key(random)), (f32::from(random.i8(..)) / 8.0, until))
        });
        let exists = |key| self.nodes.contains_key(&key);
        let batch = Vec::from_iter(batch.filter(|&((from, to), _)| exists(from) && exists(to)));
        let is_undone = random.u8(..5) == 0;
        let written = engine.edit_facts(|graph: &mut dyn GraphWrite| {
            for &((from, to), (weight, until)) in &batch {
                let mut ends = Vec::new();
                for key in [from, to] {
                    graph.seek(Some("V".into()), "key".into(), &key.into(), &mut ends);
                }
                graph.add_weight(ends[0], "LINK".into(), ends[1], weight, until)?;
            }
            if is_undone { Err(Error::from(GraphError::Full)) } else { Ok(()) }
        });
        assert_eq!(written.is_err(), is_undone);
        for (pair, part) in batch.into_iter().filter(|_| !is_undone) {
            self.links.entry(pair).or_default().push(part);
        }
    }
}

fn run(seed: u64, is_durable: bool) {
    let (dial, folder) = (Dial::default(), tempfile::tempdir().unwrap());
    let open = || match is_durable {
        true => dial.builder().data_folder(folder.path()).build().unwrap(),
        false => dial.builder().build().unwrap(),
    };
    let (mut engine, mut twin, mut random) = (open(), Twin::default(), Rng::with_seed(seed));
    engine.query_blocking("CREATE CONSTRAINT FOR (v:V) REQUIRE v.key IS UNIQUE").unwrap();
    engine
        .query_blocking(
            Query::new("UNWIND range(0, $n - 1) AS key CREATE (:V {key: key})").param("n", KEYS),
        )
        .unwrap();
    twin.nodes.extend((0..KEYS).map(|key| (key, None)));
    for _ in 0..300 {
        let key = if random.u8(..8) == 0 { 0 } else { random.i64(0..KEYS) };
        let until = random.bool().then(|| engine.now() + random.i64(-500..9000));
        let write = |text| {
            let query = Query::new(text).param("key", key);
            engine.query_blocking(query.param("until", until.map_or(Value::Null, Value::from)))
        };
        match random.u8(..20) {
            0..7 => twin.contribute(&engine, &mut random),
            7..12 => {
                write("MERGE (v:V {key: $key}) SET v.expiresAt = $until").unwrap();
                twin.nodes.insert(key, until);
            }
            12 => {
                let is_linked = twin.links.keys().any(|&(from, to)| from == key || to == key);
                assert_eq!(write("MATCH (v:V {key: $key}) DELETE v").is_err(), is_linked);
                twin.nodes.retain(|&kept, _| kept != key || is_linked);
            }
            13 => {
                write("MATCH (:V {key: $key})-[r]->() DELETE r").unwrap();
                twin.links.retain(|pair, _| pair.0 != key);
            }
            14 => {
                write("MATCH (:V {key: $key})-[r]->() SET r.weight = 0.0625 + r.weight").unwrap();
                for (_, parts) in twin.links.range_mut((key, 0)..(key + 1, 0)) {
                    *parts = vec![(parts.iter().map(|part| part.0).sum::<f32>() + 0.0625, None)];
                }
            }
            15 if is_durable => {
                drop(engine);
                engine = open();
            }
            _ => dial.advance(random.u64(1..3)),
        }
        twin.age(engine.now());
        twin.check(&engine, seed);
    }
}

#[test]
fn facts_equal_their_twin_in_memory() {
    (0..4).for_each(|seed| run(seed, false));
}

#[test]
fn facts_equal_their_twin_across_restarts() {
    (4..7).for_each(|seed| run(seed, true));
}
