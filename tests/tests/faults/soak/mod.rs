//! Load on every protocol of real servers, with kills, a full disk and collections in between.

mod bolt;
mod clients;
mod facts;
mod grpc;
mod site;
mod submissions;
mod world;

use std::{
    thread,
    time::{Duration, Instant},
};

use fastrand::Rng;

use crate::setting;
use site::{Fault, Site};
use world::World;

/// What the memory of a server may gain while the load stays the same, beyond a quarter.
const SLACK_KIB: u64 = 16 << 10;

/// Each has a thread, and a model of the part of the data that it alone writes.
const LOADS: [fn(&World, Rng); 7] = [
    facts::registers,
    facts::registers,
    facts::transfers,
    facts::weights,
    facts::watch,
    submissions::awaited,
    submissions::accepted,
];

#[test]
fn one_server() {
    soak(Site::single(), &[Fault::Kill, Fault::FullDisk, Fault::KillDuringGc, Fault::Stop]);
}

#[test]
fn a_cluster() {
    soak(Site::cluster(), &[Fault::Kill, Fault::FullDisk, Fault::KillNats, Fault::Stop]);
}

/// The first half has faults. The second has only collections, so that a leak has time to show.
fn soak((mut site, world): (Site, World), faults: &[Fault]) {
    let (seed, seconds) = (setting("SOAK_SEED", 1), setting("SOAK_SECONDS", 10));
    println!("SOAK_SEED={seed} SOAK_SECONDS={seconds}");
    let (mut rng, half) = (Rng::with_seed(seed), Duration::from_secs(seconds) / 2);
    let mut memory = Vec::new();
    thread::scope(|scope| {
        let (world, _end) = (&world, world.end_on_drop());
        for load in LOADS {
            let rng = rng.fork();
            scope.spawn(move || {
                let _end = world.end_on_drop();
                load(world, rng);
            });
        }
        let (start, mut faults) = (Instant::now(), faults.to_vec());
        while start.elapsed() < half && world.goes_on() {
            rng.shuffle(&mut faults);
            for &fault in &faults {
                thread::sleep(Duration::from_millis(rng.u64(200..800)));
                site.inflict(fault, world, &mut rng);
            }
        }
        let start = Instant::now();
        while world.goes_on() && (start.elapsed() < half || memory.len() < 8) {
            thread::sleep(Duration::from_millis(500));
            site.collect(world, &mut rng);
            memory.push(site.memory());
        }
    });
    println!("{:#?}", world.tally());
    assert_flat(&memory);
}

/// Compares the peak of the second quarter, which is warm, with the low point of the last.
fn assert_flat(kib: &[u64]) {
    let quarter = kib.len() / 4;
    let early = kib[quarter..2 * quarter].iter().max().unwrap();
    let late = kib[3 * quarter..].iter().min().unwrap();
    let samples = Vec::from_iter(kib.iter().step_by(kib.len().div_ceil(16)));
    println!("resident KiB: {samples:?}");
    assert!(*late <= early + early / 4 + SLACK_KIB, "memory grew from {early} to {late} KiB");
}
