//! The server workloads: `calculator serve` under load, beside an axum handler that does nothing.
//!
//! Each measurement starts a server process on free loopback ports, and has it compute `size` sums.
//! After a warm-up, one thread keeps a request open on each connection, for a fixed time. Every
//! contender gets its requests from the same loop ([`load`]), and the empty handler gets the same
//! bytes as Cypherflow does over HTTP. Each answer's value is checked, and so are its counts of
//! computed and cached tasks.

mod bolt;
pub mod http;
pub mod load;
mod report;
mod request;
pub mod server;

use std::{ops::Range, time::Duration};

use anyhow::Result;
use bolt::Bolt;
use http::{Empty, Http};
use load::{Client, Load};
pub use report::report;
use request::{Kind, Request};
pub use server::serve_empty_handler;
use server::{Server, Storage};

use crate::workload::{
    Entry, Figure,
    Goal::{AtMost, Times},
    Job, OURS, Sample,
    Size::Scaled,
    Unit::{Bytes, PerSecond, Seconds},
    Workload, sample,
};

const BASELINE: &str = "axum";
const RESIDENT: &str = "resident";

const KNOWN_SUMS: usize = 10_000;
const WARM_UP: Duration = Duration::from_millis(50);
const WINDOW: Duration = Duration::from_millis(500);
/// For each known sum, the most requests that one window sends.
const MOST_REQUESTS: usize = 50;
const MANY_CONNECTIONS: usize = 64;

/// In bytes. Leaking more than 8 for each of half a million submissions would miss it.
const GROWTH_GOAL: f64 = 4e6;

pub fn workloads() -> Vec<Workload> {
    vec![
        under_load("cold-1", Kind::Cold, 1),
        under_load("cold-64", Kind::Cold, MANY_CONNECTIONS),
        under_load("cached-1", Kind::Cached, 1),
        under_load("cached-64", Kind::Cached, MANY_CONNECTIONS),
        under_load("point-1", Kind::Point, 1),
        under_load("point-64", Kind::Point, MANY_CONNECTIONS),
        resident_memory(),
    ]
}

fn under_load(name: &'static str, kind: Kind, connections: usize) -> Workload {
    let size = Scaled(KNOWN_SUMS);
    let ours = |contender, storage, measure: fn(&Job, &Server, Kind, usize) -> Result<Sample>| {
        let measure =
            move |job: &Job| measure(job, &knowing(job.size, storage, job)?, kind, connections);
        Entry::new(contender, size, measure)
    };
    let mut rate = Figure::new("rate", "requests", PerSecond);
    if kind == Kind::Cached {
        rate = rate.goal(Times(0.5, BASELINE));
    }
    Workload {
        name,
        figures: vec![rate, Figure::new("p50", "p50", Seconds), Figure::new("p99", "p99", Seconds)],
        entries: vec![
            Entry::new(BASELINE, size, move |job| {
                window::<Empty>(job, &Server::empty_handler(job)?, kind, connections)
            }),
            ours(OURS, Storage::Memory, window::<Http>),
            ours("cypherflow-disk", Storage::Disk, window::<Http>),
            ours("cypherflow-bolt", Storage::Memory, window::<Bolt>),
            ours("cypherflow-bolt-disk", Storage::Disk, window::<Bolt>),
        ],
    }
}

fn resident_memory() -> Workload {
    let entry = |contender, storage| {
        let measure = move |job: &Job| memory_by_tenths(job, storage);
        Entry::new(contender, Scaled(1_000_000), measure).once()
    };
    Workload {
        name: RESIDENT,
        figures: vec![
            Figure::new("start", "At the start", Bytes),
            Figure::new("tenth", "After a tenth", Bytes),
            Figure::new("half", "After half", Bytes),
            Figure::new("end", "At the end", Bytes),
            Figure::new("growth", "Growth in the second half", Bytes).goal(AtMost(GROWTH_GOAL)),
        ],
        entries: vec![entry(OURS, Storage::Memory), entry("cypherflow-disk", Storage::Disk)],
    }
}

/// A calculator that has computed the first `known` sums.
fn knowing(known: usize, storage: Storage, job: &Job) -> Result<Server> {
    let server = Server::calculator(storage, job)?;
    Load::<Http>::connect(&server, MANY_CONNECTIONS, job.deadline)?
        .send_all(0..known, |number| Kind::Cold.request(number))?;
    Ok(server)
}

fn window<C: Client<Request = Request>>(
    job: &Job,
    server: &Server,
    kind: Kind,
    connections: usize,
) -> Result<Sample> {
    let request =
        |number| kind.request(if kind == Kind::Cold { number } else { number % job.size });
    let numbers = |part: usize| -> Range<usize> {
        let most = job.size * MOST_REQUESTS;
        part * most..(part + 1) * most
    };
    let mut load = Load::<C>::connect(server, connections, job.deadline)?;
    // Part 0 has the known sums.
    load.send_for(WARM_UP, numbers(1), request)?;
    let timed = load.send_for(WINDOW, numbers(2), request)?;
    Ok(sample([("rate", timed.rate()), ("p50", timed.latency(50)), ("p99", timed.latency(99))]))
}

fn memory_by_tenths(job: &Job, storage: Storage) -> Result<Sample> {
    let known = KNOWN_SUMS.min(job.size);
    let server = knowing(known, storage, job)?;
    let mut load = Load::<Http>::connect(&server, MANY_CONNECTIONS, job.deadline)?;
    let mut resident = vec![server.resident()?];
    for tenth in 0..10 {
        let numbers = job.size * tenth / 10..job.size * (tenth + 1) / 10;
        load.send_all(numbers, |number| Kind::Cached.request(number % known))?;
        resident.push(server.resident()?);
    }
    let most = |readings: &[f64]| readings.iter().copied().fold(0.0, f64::max);
    Ok(sample([
        ("start", resident[0]),
        ("tenth", resident[1]),
        ("half", resident[5]),
        ("end", resident[10]),
        ("growth", most(&resident) - most(&resident[..=5])),
    ]))
}
