use std::time::Duration;

use cypherflow_nats::{Cluster, Options};
use cypherflow_tests::Nats;

pub fn options(nats: &Nats) -> Options {
    Options::new(nats.url()).lease(Duration::from_secs(2))
}

pub fn join(nats: &Nats, name: &str) -> Cluster {
    Cluster::connect(options(nats).name(name)).unwrap()
}
