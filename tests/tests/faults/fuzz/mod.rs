//! Seeded mutations of each fuzz target's sound inputs.

mod targets;

use std::{
    env, fs, panic,
    process::{self, Command},
};

use fastrand::Rng;

use crate::setting;
use targets::{TARGETS, Target};

/// Where a process that runs one target keeps its latest input.
const INPUT: &str = "FUZZ_INPUT";

/// Bytes and words that lie on the edges of most formats.
const EDGES: [&[u8]; 12] = [
    b"\0",
    b"\x01",
    b"\x7f",
    b"\xff",
    b"\xff\xff\xff\xff\x0f",
    b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01",
    b"-",
    b"\"",
    b"\\",
    b"\n",
    b"[",
    "\u{1f600}".as_bytes(),
];
const NUMBERS: [&str; 10] = [
    "0",
    "-1",
    "0.5",
    "4294967296",
    "9223372036854775807",
    "-9223372036854775808",
    "18446744073709551615",
    "1e308",
    "1e-320",
    "null",
];

/// Each target runs in a process of its own, so that an abort too is reported with its input.
#[test]
fn no_input_causes_a_panic() {
    let chosen = env::var("FUZZ_TARGET").ok();
    let is_chosen = |target: &&Target| chosen.as_ref().is_none_or(|name| name == target.name);
    let targets = Vec::from_iter(TARGETS.iter().filter(is_chosen));
    assert!(!targets.is_empty(), "there is no target {chosen:?}");
    if let Ok(input) = env::var(INPUT) {
        return exercise(targets[0], &input);
    }
    let mut failures = String::new();
    for Target { name, .. } in targets {
        let scratch = tempfile::tempdir().unwrap();
        let input = scratch.path().join("input");
        let mut command = Command::new(env::current_exe().unwrap());
        command
            .args(["--nocapture", "--exact", "fuzz::no_input_causes_a_panic"])
            .env("FUZZ_TARGET", name);
        let output = command.env(INPUT, &input).env("TMPDIR", scratch.path()).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        let last = said.lines().last().unwrap_or_default();
        println!("{name}: {last}");
        if !output.status.success() || !last.ends_with("accepted") {
            let input = fs::read(input).unwrap_or_default();
            failures += &format!("{name}: {last}\non b\"{}\"\n", input.escape_ascii());
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

fn exercise(target: &Target, latest: &str) {
    panic::set_hook(Box::new(|panic| {
        eprintln!("{}", panic.to_string().replace('\n', " "));
        process::exit(1);
    }));
    let run = |input: &[u8]| {
        fs::write(latest, input).unwrap();
        (target.run)(input)
    };
    let (seeds, mut rng) = ((target.seeds)(), Rng::with_seed(setting("FUZZ_SEED", 1)));
    let sound = seeds.iter().filter(|seed| run(seed)).count();
    assert!(2 * sound > seeds.len(), "only {sound} of {} seeds are accepted", seeds.len());
    let rounds = setting("FUZZ_ROUNDS", 200);
    let accepted = (0..rounds).filter(|_| run(&mutate(&seeds, &mut rng))).count();
    assert!(accepted > 0, "every mutation was refused, so little has been tried");
    eprintln!("{accepted} of {rounds} accepted");
}

fn mutate(seeds: &[Vec<u8>], rng: &mut Rng) -> Vec<u8> {
    let mut bytes = rng.choice(seeds).unwrap().clone();
    for _ in 0..rng.choice([1, 1, 2, 4]).unwrap() {
        let start = rng.usize(..=bytes.len());
        let span = |length: usize| start..bytes.len().min(start + length);
        let (span, new) = match rng.u8(..10) {
            0 => (span(1), Vec::from_iter(bytes.get(start).map(|it| it ^ 1 << rng.u8(..8)))),
            1 => (span(1), vec![rng.u8(..)]),
            2 => (span(rng.usize(..12)), Vec::new()),
            3 => {
                let other = rng.choice(seeds).unwrap();
                let from = other.iter().skip(rng.usize(..=other.len()));
                (span(0), from.take(rng.usize(..24)).copied().collect())
            }
            // Another number mostly leaves a text well-formed, and so gets further.
            6.. => {
                let digit =
                    (start..bytes.len()).chain(0..start).find(|&at| bytes[at].is_ascii_digit());
                let digit = digit.map_or(span(0), |at| at..at + 1);
                (digit, rng.choice(NUMBERS).unwrap().into())
            }
            kind => {
                let edge = rng.choice(EDGES).unwrap();
                (span(if kind == 4 { edge.len() } else { 1 }), edge.to_vec())
            }
        };
        bytes.splice(span, new);
    }
    bytes
}
