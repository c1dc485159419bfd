//! The engine's behaviour, through its public API. A broken cache still answers, so these tests also
//! assert what ran.

mod answer_or_compute;
mod batches;
mod buckets;
mod cache;
mod checks;
mod collecting;
mod expansions;
mod expiry;
mod expiry_model;
mod explanations;
mod facts;
mod failures;
mod files;
mod forgetting;
mod history;
mod inputs;
mod keys;
mod lantern;
mod lifecycle;
mod live;
mod live_model;
mod model;
mod paths;
mod policies;
mod references;
mod scale;
mod scheduling;
mod sharing;
mod specs;
mod streams;
mod submitting;
mod support;
mod transactions;
mod upkeep_model;
