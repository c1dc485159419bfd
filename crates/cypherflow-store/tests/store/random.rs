//! Seeded generators. They draw from small sets, so that equal and nearly equal items are common.

use cypherflow_graph::{Labels, Map, Properties, Record, Rel, Value};
use cypherflow_store::{
    Counts, Status, SubmissionId, SubmissionRecord, TaskState, Transitions, Verdict,
};
use fastrand::Rng;

const TEXTS: [&str; 12] =
    ["", "a", "b", "ab", "1", "true", "\0", "\u{1}a", "é", "e\u{301}", "🦀", "value"];
const INTEGERS: [i64; 7] = [0, 1, -1, 128, i64::MIN, i64::MAX, 1.0_f64.to_bits() as i64];
const FLOATS: [f64; 8] = [0.0, -0.0, 1.0, 5e-324, f64::MAX, f64::INFINITY, f64::NAN, -f64::NAN];

pub fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

/// Up to `most` items.
pub fn some<T, C: FromIterator<T>>(
    rng: &mut Rng,
    most: usize,
    mut item: impl FnMut(&mut Rng) -> T,
) -> C {
    (0..rng.usize(..=most)).map(|_| item(rng)).collect()
}

pub fn text(rng: &mut Rng) -> &'static str {
    pick(rng, &TEXTS)
}

/// A number whose encoding may have any length.
pub fn count(rng: &mut Rng) -> u64 {
    rng.u64(..) >> rng.u32(..64)
}

pub fn value(rng: &mut Rng, depth: usize) -> Value {
    match rng.u8(..if depth == 0 { 5 } else { 8 }) {
        0 => Value::Null,
        1 => rng.bool().into(),
        2 => pick(rng, &INTEGERS).into(),
        3 => pick(rng, &FLOATS).into(),
        4 => text(rng).into(),
        5 | 6 => some(rng, 3, |rng| value(rng, depth - 1)),
        _ => some::<_, Map>(rng, 3, |rng| (text(rng).into(), value(rng, depth - 1))).into(),
    }
}

pub fn labels(rng: &mut Rng) -> Labels {
    some(rng, 2, text)
}

pub fn properties(rng: &mut Rng) -> Properties {
    some(rng, 3, |rng| (text(rng), value(rng, 2)))
}

pub fn record(rng: &mut Rng) -> Record {
    Record::new(labels(rng), properties(rng))
}

pub fn rel(rng: &mut Rng, from: u32, to: u32) -> Rel {
    Rel::new(from, text(rng).into(), to, properties(rng))
}

pub fn verdict(rng: &mut Rng) -> Verdict {
    Verdict {
        name: text(rng).into(),
        version: text(rng).into(),
        transitions: Transitions::START.then(pick(rng, &TaskState::FINAL)),
        reason: rng.bool().then(|| format!("because {}", text(rng)).into()),
    }
}

pub fn submission(rng: &mut Rng, sequence: u64) -> SubmissionRecord {
    let [computed, cached, aborted, not_eligible] = std::array::from_fn(|_| count(rng));
    SubmissionRecord {
        id: SubmissionId { sequence, engine: count(rng) },
        inherited_id: rng.bool().then(|| SubmissionId { sequence: count(rng), engine: count(rng) }),
        expression: text(rng).into(),
        parser: text(rng).into(),
        status: pick(rng, &[Status::Running, Status::Succeeded, Status::Failed, Status::Cancelled]),
        started_at: count(rng),
        finished_at: count(rng),
        counts: Counts { computed, cached, aborted, not_eligible },
        errors: some(rng, 2, |rng| text(rng).into()),
        trace: some(rng, 200, |rng| rng.u8(..)),
        is_accepted: rng.bool(),
        appendix: some(rng, 3, |rng| rng.u8(..)),
        logs: some(rng, 2, |rng| (count(rng), text(rng).into())),
    }
}

/// Changes, inserts or removes a few bytes.
pub fn garble(rng: &mut Rng, bytes: &mut Vec<u8>) {
    for _ in 0..rng.u8(1..4) {
        let start = rng.usize(..=bytes.len());
        let end = rng.usize(start..=bytes.len().min(start + 2));
        let noise: Vec<u8> = match rng.u8(..8) {
            0 => vec![0xff; rng.usize(..12)],
            _ => some(rng, 2, |rng| rng.u8(..) >> rng.u8(..8)),
        };
        bytes.splice(start..end, noise);
    }
}
