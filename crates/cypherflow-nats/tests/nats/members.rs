use cypherflow::Engine;
use cypherflow_tests::{Nats, wait_until};

use crate::support::join;

#[tokio::test]
async fn members_come_and_go() {
    for nats in [Nats::single(), Nats::cluster()] {
        let first = join(&nats, "first");
        let engines = || first.members().into_iter().filter(|it| it.is_engine).count();
        let _own = first.engine(Engine::builder()).unwrap();
        let other = join(&nats, "second").engine(Engine::builder()).unwrap();
        wait_until("both are known", || engines() == 2);
        drop(other);
        wait_until("one has gone", || engines() == 1);
    }
}
