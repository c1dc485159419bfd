//! The processes, and what is done to them.

use std::{fs, thread, time::Duration};

use cypherflow_tests::{Nats, Sandbox, Served, wait_until};
use fastrand::Rng;
use rustix::process::{Pid, Resource::Fsize, Rlimit, getrlimit, prlimit};
use serde_json::json;

use super::{clients::Address, world::World};

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Kill,
    KillDuringGc,
    KillNats,
    /// SIGTERM.
    Stop,
    /// A limit on the size of files, as in the tests of durability. Half of them end with a kill.
    FullDisk,
}

pub struct Site {
    servers: Vec<Option<Served>>,
    nats: Option<Nats>,
}

impl Site {
    pub fn single() -> (Self, World) {
        Self { servers: vec![None], nats: None }.open()
    }

    /// Two engines that are also the workers.
    pub fn cluster() -> (Self, World) {
        Self { servers: vec![None, None], nats: Some(Nats::single()) }.open()
    }

    fn open(mut self) -> (Self, World) {
        let world = World::new(Sandbox::new(env!("CARGO_BIN_EXE_probe")));
        self.recover(&world);
        (self, world)
    }

    pub fn inflict(&mut self, fault: Fault, world: &World, rng: &mut Rng) {
        let victim = rng.usize(..self.servers.len());
        world.count(&format!("({fault:?})"));
        world.faults.during(|| {
            let server = self.servers[victim].take().unwrap();
            let address = Address::of(&server, victim);
            let survivor = match fault {
                Fault::Kill => kill(server),
                Fault::Stop => {
                    server.stop();
                    None
                }
                Fault::KillDuringGc => thread::scope(|scope| {
                    scope.spawn(|| address.post("/v1/gc", json!({})).ok());
                    thread::sleep(Duration::from_millis(rng.u64(..60)));
                    kill(server)
                }),
                Fault::KillNats => {
                    let nats = self.nats.as_mut().unwrap();
                    nats.kill(0);
                    nats.start(0);
                    Some(server)
                }
                Fault::FullDisk => {
                    let store = world.sandbox.scratch().join(&address.folder).join("store.redb");
                    let size = fs::metadata(store).unwrap().len();
                    limit_files(&server, Some(size / 4 * rng.u64(..4)));
                    thread::sleep(Duration::from_millis(rng.u64(100..400)));
                    address.post("/v1/gc", json!({})).ok();
                    limit_files(&server, getrlimit(Fsize).maximum);
                    if rng.bool() { kill(server) } else { Some(server) }
                }
            };
            self.servers[victim] = survivor;
            self.recover(world);
        });
        if rng.u8(..4) == 0 {
            self.collect(world, rng);
        }
    }

    /// Starts the servers that are down, and waits until each can write and compute.
    fn recover(&mut self, world: &World) {
        let mut addresses = Vec::new();
        for (number, server) in self.servers.iter_mut().enumerate() {
            let server = server.get_or_insert_with(|| {
                // With the signal ignored, a write beyond the limit returns an error.
                let mut command = world.sandbox.shell("trap '' XFSZ; exec probe \"$@\"");
                command.args(["sh", "serve", "--data", &Address::folder(number)]);
                if let Some(nats) = &self.nats {
                    command.args(["--nats", &nats.url(), "--work", "--lease", "2s"]);
                }
                Served::start(command)
            });
            addresses.push(Address::of(server, number));
        }
        world.addresses.lock().unwrap().clone_from(&addresses);
        for address in addresses {
            let write = json!({"query": "MERGE (n:Recovery) SET n.time = timestamp()"});
            wait_until("it has recovered", || address.post("/v1/query", write.clone()).is_ok());
        }
    }

    /// Has every server collect, and at times first forget.
    pub fn collect(&self, world: &World, rng: &mut Rng) {
        for address in Vec::clone(&world.addresses.lock().unwrap()) {
            let post = |path, request| address.post(path, request).expect(path);
            match rng.u8(..4) {
                0 => post("/v1/gc", json!({})),
                1 => world.removals.during(|| post("/v1/gc", json!({"budget": 4_000_000}))),
                _ => world.removals.during(|| {
                    post("/v1/forget", json!({"task": "Square"}));
                    post("/v1/gc", json!({"keepHistory": 50}))
                }),
            };
            world.count("(gc)");
        }
    }

    /// What the largest server has resident, in KiB.
    pub fn memory(&self) -> u64 {
        let resident = |server: &Served| {
            assert_calm(server);
            let status = fs::read_to_string(format!("/proc/{}/status", server.process.id()));
            let status = status.unwrap();
            status.split_whitespace().skip_while(|&word| word != "RssAnon:").nth(1)?.parse().ok()
        };
        self.servers.iter().flatten().map(|it| resident(it).expect("it has ended")).max().unwrap()
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        for server in self.servers.iter().flatten().filter(|_| thread::panicking()) {
            println!("{} has said: {}", server.http, server.process.stderr());
        }
    }
}

fn assert_calm(server: &Served) {
    let said = server.process.stderr();
    assert!(!said.contains("panicked"), "{said}");
}

fn kill(server: Served) -> Option<Served> {
    assert_calm(&server);
    server.kill();
    None
}

fn limit_files(server: &Served, bytes: Option<u64>) {
    let process = Pid::from_raw(server.process.id().cast_signed()).unwrap();
    prlimit(Some(process), Fsize, Rlimit { current: bytes, ..getrlimit(Fsize) }).unwrap();
}
