//! Making an engine one of its cluster's.

use std::{
    collections::BTreeSet,
    sync::{Arc, atomic::Ordering::SeqCst},
};

use cypherflow::{Engine, EngineBuilder, cluster::WeakEngine};

use crate::{
    Cluster, Error,
    depot::{self, NatsDepot},
    docket::NatsDocket,
    log::NatsLog,
    members::Members,
    work::NatsExecutor,
};

impl Cluster {
    /// Builds an engine that shares the cluster's Experience. It blocks until that has caught up.
    pub fn engine(&self, builder: EngineBuilder) -> Result<Engine, Error> {
        if self.has_had_engine.swap(true, SeqCst) {
            return Err(Error::Options("a membership is for one engine; connect again".into()));
        }
        let (log, docket, depot) = self.link.block_on(async {
            tokio::try_join!(NatsLog::open(self), NatsDocket::open(self), NatsDepot::open(self))
        })?;
        let executor = self.link.block_on(NatsExecutor::start(self))?;
        let builder = builder.executor(executor.clone()).depot(depot);
        self.members.update(|own| own.is_engine = true);
        let engine = builder.log(self.link.member, log).build()?;
        engine.use_docket(docket);
        self.link.block_on(depot::speak_for(&self.link, engine.downgrade()))?;
        self.link.runtime.spawn(report_departures(Arc::clone(&self.members), engine.downgrade()));
        self.follow_tasks(engine.downgrade())?;
        let (members, lease) = (Arc::clone(&self.members), self.link.options.lease);
        self.link.runtime.spawn(crate::claims::free_abandoned(members, engine.downgrade(), lease));
        Ok(engine)
    }
}

async fn report_departures(members: Arc<Members>, engine: WeakEngine) {
    let (mut changes, mut known) = (members.changes(), BTreeSet::new());
    loop {
        let present = members.list().into_iter().filter(|it| it.is_engine).map(|it| it.id);
        let before = std::mem::replace(&mut known, present.collect());
        before.difference(&known).for_each(|&member| engine.member_left(member));
        if changes.changed().await.is_err() {
            return;
        }
    }
}
