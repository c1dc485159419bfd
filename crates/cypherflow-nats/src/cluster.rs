use std::{
    fmt,
    sync::{Arc, atomic::AtomicBool},
};

use tokio::runtime::{self, Runtime};

use crate::{Error, Member, Options, link::Link, members::Members, objects::Objects};

/// One membership of a cluster, for an engine, a worker or one of each. Clones share it, and it lasts
/// as long as any clone, engine or worker does.
#[derive(Clone)]
pub struct Cluster {
    pub(crate) link: Link,
    pub(crate) objects: Objects,
    pub(crate) members: Arc<Members>,
    /// Whether an engine has used the member's number, which no other may.
    pub(crate) has_had_engine: Arc<AtomicBool>,
    _life: Arc<Life>,
}

/// Whatever runs on the link's runtime holds the parts of a [`Cluster`], and never the whole.
struct Life {
    runtime: Option<Runtime>,
    members: Arc<Members>,
}

impl Cluster {
    /// Connects, and creates what the cluster lacks in NATS. It blocks, and needs no runtime.
    pub fn connect(options: Options) -> Result<Self, Error> {
        let mut builder = runtime::Builder::new_multi_thread();
        builder.worker_threads(1).thread_name("cypherflow-nats").enable_all();
        let runtime = builder.build().map_err(Error::cannot("start a thread"))?;
        let joining = runtime.spawn(async {
            let link = Link::open(options).await?;
            Ok::<_, Error>((Objects::open(&link).await?, Members::join(&link).await?, link))
        });
        match pollster::block_on(tokio::task::unconstrained(joining)) {
            Ok(Ok((objects, members, link))) => {
                let life = Life { runtime: Some(runtime), members: Arc::clone(&members) };
                Ok(Self {
                    link,
                    objects,
                    members,
                    has_had_engine: Arc::default(),
                    _life: life.into(),
                })
            }
            failed => {
                runtime.shutdown_background();
                Err(failed.map_or_else(Error::cannot("connect"), |it| it.err().expect("it failed")))
            }
        }
    }

    /// The members that have been heard from within their leases, this one included.
    pub fn members(&self) -> Vec<Member> {
        self.members.list()
    }

    /// Tells the others that this member goes, which dropping it does too. It is for a process that
    /// is about to exit without dropping its engine.
    pub fn leave(&self) {
        self.members.leave();
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cluster").field("name", &self.link.options.cluster).finish_non_exhaustive()
    }
}

impl Drop for Life {
    fn drop(&mut self) {
        self.members.leave();
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
