//! The specs that a cluster's workers have announced, and how engines come to schedule them.

use std::{collections::BTreeMap, time::Duration};

use cypherflow_graph::encoding::{Decoder, Encoder, Malformed};

use super::{Kind, Profile, WeakEngine, message};
use crate::{Cardinality, Engine, Error, Input, Spec, task::Policy};

/// The first byte of a spec.
const FORMAT: u8 = 1;
/// By their numbers in a spec.
const CARDINALITIES: [Cardinality; 3] =
    [Cardinality::One, Cardinality::Optional, Cardinality::Many];

/// For each task's name, the spec that was announced last. One that a later release has written is
/// kept as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Catalog(BTreeMap<String, Vec<u8>>);

impl Catalog {
    /// Reads what [`encode`](Self::encode) gave.
    pub fn decode(bytes: &[u8]) -> Result<Self, Error> {
        let entries = Decoder::new(bytes).list(|it| Ok((it.text()?.into(), it.bytes()?.into())));
        entries.map(Self).map_err(|why| Error::Cluster(format!("its tasks cannot be read: {why}")))
    }

    /// The form in which it is stored.
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        bytes.put_count(self.0.len() as u64);
        for (name, spec) in &self.0 {
            bytes.put_text(name);
            bytes.put_count(spec.len() as u64);
            bytes.extend(spec);
        }
        bytes
    }

    /// Adds a spec, in place of any with its name.
    pub fn insert(&mut self, spec: &Spec) {
        self.0.insert(spec.name.clone(), write(spec));
    }

    /// Returns whether it had a task of this name.
    pub fn remove(&mut self, name: &str) -> bool {
        self.0.remove(name).is_some()
    }

    /// The names of its tasks, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// A message for the cluster's [log](super::Log), which has each engine that comes to it
    /// [look at the catalog](WeakEngine::on_announcement) before it goes on.
    pub fn announcement() -> Vec<u8> {
        message::anonymous(Kind::Announcement)
    }

    fn specs(&self) -> impl Iterator<Item = Result<Spec, Error>> {
        self.0.iter().map(|(name, bytes)| {
            read(name, &mut Decoder::new(bytes)).map_err(|why| Error::Spec {
                task: name.clone(),
                message: why.to_string(),
                mistake: None,
            })
        })
    }
}

impl WeakEngine {
    /// Sets what is done, on the thread that applies the log, for each
    /// [announcement](Catalog::announcement). Only the first call counts.
    pub fn on_announcement(&self, look: impl Fn() + Send + Sync + 'static) {
        self.0.upgrade().map(|shared| shared.tasks.on_announcement.set(Box::new(look)).ok());
    }

    /// Says why the catalog cannot be read, or that it has been. Meanwhile submissions fail, since they
    /// might be answered by old versions.
    pub fn doubt_tasks(&self, why: Option<String>) {
        let Some(shared) = self.0.upgrade() else { return };
        let is_over = why.is_none();
        if std::mem::replace(&mut *shared.tasks.doubt.lock(), why).is_some() && is_over {
            // Live submissions that have failed for it start again.
            shared.note_forgetting();
        }
    }

    /// [Offers](Engine::offer) the engine these tasks, for its executor to compute.
    pub fn adopt(&self, catalog: &Catalog) {
        let Some(shared) = self.0.upgrade() else { return };
        let Some(executor) = &shared.executor else { return };
        let (mut tasks, mut errors) = (Vec::new(), Vec::new());
        for spec in catalog.specs() {
            match spec {
                Ok(spec) if shared.tasks.own.named(&spec.name).is_some() => {}
                Ok(spec) => tasks.push(spec.compute_on(&**executor)),
                Err(error) => errors.push(error),
            }
        }
        for error in errors.into_iter().chain(shared.offer(tasks)) {
            tracing::error!(%error, "this engine cannot schedule a worker's task");
        }
    }
}

impl Engine {
    /// Those of its tasks that only workers compute.
    pub fn remote_tasks(&self) -> Vec<Profile> {
        let tasks = self.shared().tasks.current();
        let remote = tasks.tasks.iter().filter(|task| task.remote.is_some());
        remote.map(|task| Profile::of(&task.spec)).collect()
    }
}

fn write(spec: &Spec) -> Vec<u8> {
    // Every field is named, so that a new one cannot be forgotten.
    let Spec {
        name: _,
        output,
        computed_when,
        inputs,
        version,
        version_parts,
        config,
        priority,
        volatile,
        blocking,
        ttl,
        policy: Policy { timeout, retries, backoff, concurrency, slots, rate, batch },
    } = spec;
    let put_text = |bytes: &mut Vec<u8>, text: &String| bytes.put_text(text);
    let mut bytes = vec![FORMAT, u8::from(*volatile), u8::from(*blocking)];
    bytes.put_text(output);
    bytes.put_text(computed_when);
    bytes.put_count(inputs.len() as u64);
    for (name, Input { path, cardinality, fireable_when }) in inputs {
        bytes.put_text(name);
        bytes.put_text(path);
        bytes.extend(CARDINALITIES.iter().position(|it| it == cardinality).map(|it| it as u8));
        put_option(&mut bytes, fireable_when.as_ref(), put_text);
    }
    put_option(&mut bytes, version.as_ref(), put_text);
    bytes.put_count(version_parts.len() as u64);
    version_parts.iter().flat_map(|(name, part)| [name, part]).for_each(|it| bytes.put_text(it));
    bytes.put_value(config);
    bytes.extend(priority.to_le_bytes());
    put_option(&mut bytes, *ttl, put_time);
    put_option(&mut bytes, *timeout, put_time);
    bytes.put_count((*retries).into());
    put_option(&mut bytes, *backoff, put_time);
    for count in [concurrency, slots, batch] {
        put_option(&mut bytes, *count, |bytes, count| bytes.put_count(count as u64));
    }
    put_option(&mut bytes, *rate, |bytes, (calls, per)| {
        bytes.put_count(calls.into());
        put_time(bytes, per);
    });
    bytes
}

fn read(name: &str, from: &mut Decoder<'_>) -> Result<Spec, Malformed> {
    let [FORMAT, volatile, blocking] = from.array()? else {
        return Err(Malformed("a later release has announced it"));
    };
    let text = |from: &mut Decoder<'_>| from.text().map(String::from);
    let input = |from: &mut Decoder<'_>| {
        let (name, path, [number]) = (text(from)?, text(from)?, from.array()?);
        let cardinality =
            *CARDINALITIES.get(usize::from(number)).ok_or(Malformed("an unknown cardinality"))?;
        Ok((name, Input { path, cardinality, fireable_when: option(from, text)? }))
    };
    Ok(Spec {
        name: name.into(),
        volatile: volatile != 0,
        blocking: blocking != 0,
        output: text(from)?,
        computed_when: text(from)?,
        inputs: from.list(input)?,
        version: option(from, text)?,
        version_parts: from.list(|from| Ok((text(from)?, text(from)?)))?,
        config: from.value()?,
        priority: i64::from_le_bytes(from.array()?),
        ttl: option(from, time)?,
        policy: Policy {
            timeout: option(from, time)?,
            retries: from.count()?,
            backoff: option(from, time)?,
            concurrency: option(from, |from| from.count())?,
            slots: option(from, |from| from.count())?,
            batch: option(from, |from| from.count())?,
            rate: option(from, |from| Ok((from.count()?, time(from)?)))?,
        },
    })
}

fn put_option<T>(bytes: &mut Vec<u8>, item: Option<T>, put: impl Fn(&mut Vec<u8>, T)) {
    bytes.push(item.is_some().into());
    item.into_iter().for_each(|item| put(bytes, item));
}

fn option<T>(
    from: &mut Decoder<'_>,
    read: impl FnOnce(&mut Decoder<'_>) -> Result<T, Malformed>,
) -> Result<Option<T>, Malformed> {
    (from.array()? != [0]).then(|| read(from)).transpose()
}

fn put_time(bytes: &mut Vec<u8>, time: Duration) {
    bytes.put_count(time.as_secs());
    bytes.put_count(time.subsec_nanos().into());
}

fn time(from: &mut Decoder<'_>) -> Result<Duration, Malformed> {
    let (seconds, nanos) = (from.count()?, from.count()?);
    Ok(Duration::from_secs(seconds).saturating_add(Duration::from_nanos(nanos)))
}
