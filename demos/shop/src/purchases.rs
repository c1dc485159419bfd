//! Purchases, as edges between the vertices that have their items' keys.

use cypherflow::{
    Engine, Error,
    lantern::{Edge, Timestamp},
};

/// A purchase weighs 1, in this many contributions. They expire in turn, so that it fades.
const PARTS: u8 = 4;
const MILLISECONDS_APART: i64 = 15_000;

/// Adds to the edges between each two of `keys`.
pub async fn record(engine: &Engine, keys: &[&str]) -> Result<(), Error> {
    let (now, mut edges) = (engine.now(), Vec::new());
    for part in 1..=PARTS {
        let end = Timestamp::from_millis(now + i64::from(part) * MILLISECONDS_APART);
        for &tail in keys {
            let heads = keys.iter().filter(|&&head| head != tail);
            edges.extend(
                heads.map(|&head| Edge::new(tail, head, 1.0 / f32::from(PARTS)).until(end)),
            );
        }
    }
    engine.lantern().put_edges(edges).await
}
