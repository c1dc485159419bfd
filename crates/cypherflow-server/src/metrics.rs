//! What `/metrics` reports.

use std::{fmt, time::Duration};

use cypherflow::Engine;
use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeLabelSet, EncodeMetric, text},
    metrics::{
        MetricType,
        counter::{ConstCounter, Counter},
        family::Family,
        gauge::{ConstGauge, Gauge},
        histogram::{Histogram, exponential_buckets},
    },
    registry::{Registry, Unit},
};

pub(crate) const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub(crate) struct Metrics {
    registry: Registry,
    requests: Family<Request, Histogram>,
    connections: Family<[(&'static str, &'static str); 1], Gauge>,
    watches: Gauge,
    calls: Family<[(&'static str, &'static str); 2], Counter>,
}

/// Every label is one of our own words, so clients cannot add series.
#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
pub(crate) struct Request {
    /// `HTTP`, `Bolt` or `gRPC`.
    pub protocol: &'static str,
    /// Such as `submit` or `query`.
    pub operation: &'static str,
    /// `ok`, `refused` (the client's fault), `busy` or `failed`.
    pub result: &'static str,
}

/// Counts in a gauge until it is dropped.
pub(crate) struct Counted(Gauge);

impl Counted {
    fn new(gauge: Gauge) -> Self {
        gauge.inc();
        Self(gauge)
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.dec();
    }
}

impl Metrics {
    pub fn new(engine: Engine) -> Self {
        let histogram: fn() -> Histogram = || Histogram::new(exponential_buckets(1e-4, 4.0, 10));
        let (requests, connections) = (Family::new_with_constructor(histogram), Family::default());
        let mut registry = Registry::with_prefix("cypherflow");
        let help = "The time from a request's arrival to the start of its answer";
        registry.register_with_unit("request_duration", help, Unit::Seconds, requests.clone());
        registry.register("connections", "Open connections", connections.clone());
        let watches = Gauge::default();
        registry.register("watches", "Open streams of live submissions", watches.clone());
        let calls = Family::default();
        registry.register("grpc_requests", "Calls over gRPC", calls.clone());
        registry.register_collector(Box::new(EngineTotals(engine)));
        Self { registry, requests, connections, watches, calls }
    }

    #[cfg_attr(not(feature = "grpc"), expect(dead_code))]
    pub fn count_call(&self, method: &'static str, result: &'static str) {
        self.calls.get_or_create(&[("method", method), ("result", result)]).inc();
    }

    pub fn observe(&self, request: Request, took: Duration) {
        self.requests.get_or_create(&request).observe(took.as_secs_f64());
    }

    pub fn connection(&self, protocol: &'static str) -> Counted {
        Counted::new(self.connections.get_or_create_owned(&[("protocol", protocol)]))
    }

    pub fn watch(&self) -> Counted {
        Counted::new(self.watches.clone())
    }

    pub fn text(&self) -> String {
        let mut out = String::new();
        // Writing to a string cannot fail.
        text::encode(&mut out, &self.registry).ok();
        out
    }
}

#[derive(Debug)]
struct EngineTotals(Engine);

impl Collector for EngineTotals {
    fn encode(&self, mut out: DescriptorEncoder) -> fmt::Result {
        let census = self.0.lantern().census();
        let (totals, buckets) = (self.0.totals(), self.0.bucket_totals());
        let gauges = [
            ("submissions_running", "Submissions that have not ended.", totals.running),
            ("derivations", "Derivations in Experience.", totals.derivations),
            ("buckets", "Buckets that hold facts.", buckets.buckets),
            ("bucket_facts", "The facts in those buckets.", buckets.facts),
            ("facts", "Nodes that are facts.", census.facts),
            ("fact_relationships", "Relationships between facts.", census.relationships),
            ("vertices", "Facts labelled Vertex.", census.vertices),
            ("edges", "LINK relationships between facts.", census.edges),
        ];
        for (name, help, value) in gauges {
            let gauge = ConstGauge::new(value as i64);
            gauge.encode(out.encode_descriptor(name, help, None, MetricType::Gauge)?)?;
        }
        let by_status = [
            ("Succeeded", totals.succeeded),
            ("Failed", totals.failed),
            ("Cancelled", totals.cancelled),
        ];
        counters(&mut out, "submissions", "Submissions that have ended.", "status", by_status)?;
        let help = "The tasks of the submissions that have ended.";
        counters(&mut out, "tasks", help, "state", totals.tasks.by_state())
    }
}

fn counters(
    out: &mut DescriptorEncoder,
    name: &str,
    help: &str,
    label: &str,
    counts: impl IntoIterator<Item = (impl ToString, u64)>,
) -> fmt::Result {
    let mut family = out.encode_descriptor(name, help, None, MetricType::Counter)?;
    counts.into_iter().try_for_each(|(value, count)| {
        ConstCounter::new(count).encode(family.encode_family(&[(label, value.to_string())])?)
    })
}
