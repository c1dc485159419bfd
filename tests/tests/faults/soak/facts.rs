//! Loads that write facts, and read them back through any interface of any server.

use std::ops::RangeInclusive;

use fastrand::Rng;
use serde_json::{Value, json};

use super::{
    bolt::Bolt,
    clients::{Address, Attempt, Interface, found, succeeded},
    grpc,
    world::World,
};

/// What a key may hold: the last value that was acknowledged or seen, then those of failed writes.
struct Register(Vec<Option<String>>);

impl Register {
    fn write(&mut self, value: Option<String>, is_acknowledged: bool) {
        if is_acknowledged {
            self.0.clear();
        }
        self.0.push(value);
    }

    fn see(&mut self, key: &str, value: Option<String>) {
        let Some(place) = self.0.iter().position(|it| *it == value) else {
            let short = |it: &Option<String>| it.as_ref().map(|it| it.trim_end().to_owned());
            let allowed = Vec::from_iter(self.0.iter().map(short));
            panic!("{key} holds {:?}, and not one of {allowed:?}", short(&value));
        };
        self.0.swap(0, place);
        if place != 0 {
            self.0.remove(place);
        }
    }
}

/// A vertex is also a key of a bucket and a node, so each interface reads what the others wrote.
pub fn registers(world: &World, mut rng: Rng) {
    let owner = rng.u32(..);
    let mut registers = Vec::from_iter((0..40).map(|_| Register(vec![None])));
    world.repeat(|| {
        let number = rng.usize(..registers.len());
        let (key, register) = (format!("{owner}-{number}"), &mut registers[number]);
        let (path, node) = (format!("/probe/Vertex/{key}"), format!("(v:Vertex {{key: '{key}'}})"));
        let text = format!("v{}{}", rng.u64(..), " ".repeat(1 << rng.u8(..14)));
        let interface = Interface::any(&mut rng);
        let cypher = |at: &Address, text: String| interface.query(&world.sandbox, at, &text);
        let (value, written) = match rng.u8(..8) {
            0 => {
                let put = |at: &Address| found(at.agent.put(at.url(&path)).send(&text)?);
                (Some(text.clone()), world.attempt("bucket put", &mut rng, put).map(drop))
            }
            1 => {
                let put = |at: &Address| grpc::put(&at.grpc, &key, &text);
                (Some(text.clone()), world.attempt("gRPC put", &mut rng, put))
            }
            2 => {
                let put = |at: &Address| cypher(at, format!("MERGE {node} SET v.value = '{text}'"));
                let written = world.attempt(&format!("{interface:?} write"), &mut rng, put);
                (Some(text.clone()), written.map(drop))
            }
            3 => {
                let delete = |at: &Address| found(at.agent.delete(at.url(&path)).call()?);
                (None, world.attempt("bucket delete", &mut rng, delete).map(drop))
            }
            read => {
                let value = match read {
                    4 => world.attempt("bucket get", &mut rng, |at| at.get(&path)),
                    5 => world.attempt("gRPC get", &mut rng, |at| grpc::get(&at.grpc, &key)),
                    _ => world.attempt(&format!("{interface:?} read"), &mut rng, |at| {
                        let rows = cypher(at, format!("MATCH {node} RETURN v.value"))?;
                        assert!(rows[1].is_null(), "{key} is there twice");
                        Ok(rows[0][0].as_str().map(String::from))
                    }),
                };
                register.see(&key, value?);
                return Some(());
            }
        };
        register.write(value, written.is_some());
        written
    });
}

/// What a counter may be, if each failed increment took effect once or not at all.
struct Counter(RangeInclusive<i64>);

impl Counter {
    fn increment(&mut self, is_acknowledged: bool) {
        self.0 = self.0.start() + i64::from(is_acknowledged)..=self.0.end() + 1;
    }

    #[track_caller]
    fn see(&mut self, value: &Value) {
        let value = value.as_f64().unwrap_or_default() as i64;
        assert!(self.0.contains(&value), "it counts {value}, and not {:?}", self.0);
        self.0 = value..=*self.0.end();
    }
}

/// A transaction of two statements takes effect whole, and once.
pub fn transfers(world: &World, mut rng: Rng) {
    let mut moved = Counter(0..=0);
    let statements = [("from", -1), ("to", 1)].map(|(name, amount)| {
        format!("MERGE (a:Account {{name: '{name}'}}) SET a.sum = coalesce(a.sum, 0) + {amount}")
    });
    world.repeat(|| {
        let transact = |at: &Address| Bolt::connect(&at.bolt)?.transact(&statements);
        moved.increment(world.attempt("Bolt transaction", &mut rng, transact).is_some());
        let rows = read(world, &mut rng, "MATCH (a:Account) RETURN sum(a.sum), max(a.sum)")?;
        assert_eq!(rows[0][0], 0, "half a transaction has taken effect");
        moved.see(&rows[0][1]);
        Some(())
    });
}

/// Each put adds to an edge's weight, so one that is applied twice shows.
pub fn weights(world: &World, mut rng: Rng) {
    let mut weight = Counter(0..=0);
    let edges = json!({"edges": [{"tail": "tail", "head": "head", "weight": 1}]});
    world.repeat(|| {
        let put = |at: &Address| found(at.agent.put(at.url("/v1/edges")).send_json(&edges)?);
        weight.increment(world.attempt("edge put", &mut rng, put).is_some());
        let rows = read(world, &mut rng, "MATCH (:Vertex {key: 'tail'})-[r]->() RETURN r.weight")?;
        weight.see(&rows[0][0]);
        Some(())
    });
}

/// A watch comes to the square of each value that is written, and shows no older one after that.
pub fn watch(world: &World, mut rng: Rng) {
    const SQUARE: &str =
        "MATCH (w:Watched) CREATE (:Root {value: w.value})-[:SQUARED]->(s:Square) RETURN s.value";
    let (mut value, mut writes) = (1_000_000_i64, rng.fork());
    let mut follow = |at: &Address| -> Attempt<()> {
        let mut write = || -> Attempt<i64> {
            value += 1;
            let text = format!("MERGE (w:Watched) SET w.value = {value}");
            let to = writes.choice(world.addresses.lock().unwrap().iter()).unwrap().clone();
            Interface::Http.query(&world.sandbox, &to, &text).map(|_| value)
        };
        let mut written = write()?;
        let mut updates = at.watch(SQUARE)?.skip(1);
        for _ in 0..5 {
            let update = succeeded(updates.next().ok_or("the watch has ended")??)?;
            assert_eq!(update["added"], json!([[0, [written * written]]]), "{update}");
            written = write()?;
        }
        Ok(())
    };
    world.repeat(|| world.attempt("watch of five updates", &mut rng, &mut follow));
}

fn read(world: &World, rng: &mut Rng, text: &str) -> Option<Value> {
    let interface = Interface::any(rng);
    let query = |at: &Address| interface.query(&world.sandbox, at, text);
    world.attempt(&format!("{interface:?} read"), rng, query)
}
