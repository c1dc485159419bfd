//! The engine's behaviour tests, from their own source, with every pinned task on a worker.

mod executor;
#[allow(dead_code)]
#[path = "../../../../cypherflow/tests/engine/support.rs"]
pub mod support;

#[path = "../../../../cypherflow/tests/engine/answer_or_compute.rs"]
mod answer_or_compute;
#[path = "../../../../cypherflow/tests/engine/cache.rs"]
mod cache;
#[path = "../../../../cypherflow/tests/engine/checks.rs"]
mod checks;
#[path = "../../../../cypherflow/tests/engine/expansions.rs"]
mod expansions;
#[path = "../../../../cypherflow/tests/engine/failures.rs"]
mod failures;
#[path = "../../../../cypherflow/tests/engine/inputs.rs"]
mod inputs;
#[path = "../../../../cypherflow/tests/engine/keys.rs"]
mod keys;
#[path = "../../../../cypherflow/tests/engine/lifecycle.rs"]
mod lifecycle;
#[path = "../../../../cypherflow/tests/engine/limits.rs"]
mod limits;
#[path = "../../../../cypherflow/tests/engine/model.rs"]
mod model;
#[path = "../../../../cypherflow/tests/engine/scheduling.rs"]
mod scheduling;
#[path = "../../../../cypherflow/tests/engine/sharing.rs"]
mod sharing;
#[path = "../../../../cypherflow/tests/engine/submitting.rs"]
mod submitting;
