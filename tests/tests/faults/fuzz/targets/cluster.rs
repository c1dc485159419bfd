//! What the members of a cluster send each other.

use std::{
    io,
    sync::{Arc, Condvar, LazyLock, Mutex},
    time::Duration,
};

use cypherflow::{
    Error, Labels, Properties, Record,
    cluster::{Log, LogLimits, Message, Offers, Read, Reply, WriteCheckpoint},
    graph::encoding::{Decoder, Encoder},
};

use super::{SUM, Target, block_on, builder, fill, read_all};

/// A call to a worker, or its reply.
pub const CALL: Target = Target {
    name: "call",
    seeds: || {
        // One input with no matches, and the output node.
        let mut call = vec![1, 1, 0, 1, 0];
        call.put_record(&Record { labels: Labels::default(), properties: Properties::default() });
        vec![call, Reply::failure("no").encode()]
    },
    run: |bytes| {
        static OFFERS: LazyLock<Offers> = LazyLock::new(|| builder().offers().unwrap());
        let offer = &OFFERS.pinned[0];
        let reply = offer.read(bytes).map(|call| block_on(async { offer.compute(call).await }));
        reply.iter().for_each(|it| drop(Reply::decode(&it.encode(), "worker".into()).unwrap()));
        Reply::decode(bytes, "worker".into()).is_ok() || reply.is_ok()
    },
};

/// The messages that an engine finds in the log when it joins, each after its length.
pub const LOG: Target = Target {
    name: "log",
    seeds: || {
        let (log, mut bytes) = (Memory::default(), Vec::new());
        fill(builder().log(1, log.clone()).build().unwrap()).close();
        for message in &*log.0.0.lock().unwrap() {
            bytes.put_count(message.len() as u64);
            bytes.extend(message);
        }
        vec![bytes]
    },
    run: |bytes| {
        let (log, mut from) = (Memory::default(), Decoder::new(bytes));
        while let Ok(message) = from.bytes() {
            log.append("", message).unwrap();
        }
        let Ok(engine) = builder().log(u64::MAX >> 3, log).build() else { return false };
        let is_read = read_all(&engine);
        block_on(engine.dry_run(SUM)).ok();
        engine.close();
        is_read
    },
};

#[derive(Clone, Default)]
struct Memory(Arc<(Mutex<Vec<Vec<u8>>>, Condvar)>);

impl Log for Memory {
    fn id(&self) -> &str {
        "fuzz"
    }

    fn limits(&self) -> LogLimits {
        LogLimits { patience: Duration::from_secs(10), checkpoint_bytes: u64::MAX }
    }

    fn append(&self, _: &str, message: &[u8]) -> Result<u64, Error> {
        let mut messages = self.0.0.lock().unwrap();
        messages.push(message.into());
        self.0.1.notify_all();
        Ok(messages.len() as u64)
    }

    fn read(&self, after: u64) -> Result<Read, Error> {
        let ((messages, grown), moment) = (&*self.0, Duration::from_millis(2));
        let is_read = |all: &mut Vec<_>| all.len() as u64 <= after;
        let all = grown.wait_timeout_while(messages.lock().unwrap(), moment, is_read).unwrap().0;
        let new = all.iter().cloned().zip(1..).skip(after as usize);
        Ok(Read::Messages(new.map(|(bytes, position)| Message { position, bytes }).collect()))
    }

    fn save_checkpoint(&self, _: u64, _: WriteCheckpoint<'_>) -> Result<(), Error> {
        Err(Error::Cluster("this log keeps no checkpoints".into()))
    }

    fn load_checkpoint(&self) -> Result<Box<dyn io::Read + '_>, Error> {
        Err(Error::Cluster("this log keeps no checkpoints".into()))
    }

    fn trim(&self, _: u64) -> Result<(), Error> {
        Ok(())
    }

    fn leave(&self) {}
}
