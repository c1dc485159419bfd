//! An engine may find claims in the log whose holder went before it joined, so that nobody said so.

use std::{sync::Arc, time::Duration};

use cypherflow::cluster::WeakEngine;

use crate::members::Members;

pub(crate) async fn free_abandoned(members: Arc<Members>, engine: WeakEngine, lease: Duration) {
    loop {
        tokio::time::sleep(lease / 2).await;
        // The engine keeps its claims locked while it applies an entry.
        let asked = engine.clone();
        let holders = tokio::task::spawn_blocking(move || asked.claim_holders()).await;
        // A process may outlive its engine.
        let has_stopped = |id| members.list().iter().any(|it| it.id == id && !it.is_engine);
        let gone =
            holders.into_iter().flatten().filter(|&it| members.is_gone(it) || has_stopped(it));
        gone.for_each(|holder| engine.member_left(holder));
    }
}
