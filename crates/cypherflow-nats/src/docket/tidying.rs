//! Bounding the objects that hold large requests and outcomes. NATS bounds the rows that name them.

use std::{cmp::Reverse, sync::Arc, time::Instant};

use cypherflow::Retention;

use super::{Desk, Entry, OBJECTS};
use crate::{Error, listing::Listed, objects::Objects};

/// After tidying, the engine rests this many times as long as that took, and at least for a lease.
const REST: u32 = 20;

impl Desk {
    pub(super) async fn keep_tidy(self: Arc<Self>) {
        let mut rest = self.link.options.lease;
        loop {
            self.tidying_is_due.notified().await;
            tokio::time::sleep(rest).await;
            let start = Instant::now();
            if let Err(error) = self.tidy().await {
                tracing::warn!(%error, "cannot remove what old submissions have left");
            }
            rest = self.link.options.lease.max(REST * start.elapsed());
        }
    }

    async fn tidy(&self) -> Result<(), Error> {
        let mut objects = self.objects.list_under(OBJECTS).await?;
        objects.sort_by_key(|object| Reverse(object.time));
        let tables = [&self.running, &self.accepted, &self.awaited];
        let (mut bytes, most) = ([0; 3], Retention::default().bytes);
        for Listed { name, size, time } in objects {
            let key = name[OBJECTS.len()..].split('/').next().unwrap_or_default();
            let mut named_in = None;
            for (at, table) in tables.iter().enumerate() {
                if let Some(row) = table.get(key).await?
                    && Objects::named_by(&Entry::of(&row)?.body) == Some(&name)
                {
                    named_in = Some((at, row.revision));
                    break;
                }
            }
            match named_in {
                // Its row may be yet to come, or someone may still be reading it.
                None if !self.link.options.is_past_grace(time) => continue,
                None => {}
                Some((0, _)) => continue,
                Some((at, revision)) => {
                    let is_latest = bytes[at] == 0;
                    bytes[at] += size;
                    if is_latest || bytes[at] <= most {
                        continue;
                    }
                    tables[at].remove(revision).await?;
                }
            }
            self.objects.delete(&name).await?;
        }
        Ok(())
    }
}
