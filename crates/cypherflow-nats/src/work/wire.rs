//! What engines and workers say to each other.

use std::{ops::Range, time::Duration};

use async_nats::Subject;
use bytes::Bytes;
use cypherflow::{
    ArcStr,
    graph::encoding::{Decoder, Encoder, Malformed},
};

use crate::link::Link;

const ASK: u8 = 0;
const REPORT: u8 = 1;
/// What a call or a reply may add to a message, beyond its own bytes.
pub(super) const FRAMING: usize = 16;

/// Where an engine takes [`Request`]s.
pub(super) fn engine_subject(link: &Link, engine: u64) -> Subject {
    link.subject(format_args!("calls.{engine:x}"))
}

/// Where a worker is sent the numbers of jobs that are no longer wanted.
pub(super) fn worker_subject(link: &Link, worker: u64) -> Subject {
    link.subject(format_args!("unwanted.{worker:x}"))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct JobId {
    pub worker: u64,
    pub number: u64,
}

/// From a worker to an engine.
pub(super) enum Request {
    /// Is answered with a [`Grant`].
    Ask { digest: String, ticket: u64, name: ArcStr, lease: Duration },
    /// Is answered with one byte: 1 if the job is still wanted.
    Report(Report),
}

/// How a job stands. It is safe to repeat.
#[derive(Default)]
pub(super) struct Report {
    /// Each with the place of its call in the grant.
    pub replies: Vec<(usize, Bytes)>,
    /// The calls that the worker still has. Any other without a reply is handed back.
    pub held: Range<usize>,
    /// How long each call has taken, if any has started.
    pub time_each: Duration,
    /// Whether the worker has started on it with nothing else to compute.
    pub is_alone: bool,
}

/// The calls of a job. There are none if the ticket was one too many.
#[derive(Default)]
pub(super) struct Grant {
    pub calls: Vec<Bytes>,
    /// Whether its call may be one that kills workers.
    pub needs_isolation: bool,
}

impl Request {
    pub fn encode(&self, job: JobId) -> Bytes {
        let mut bytes = Vec::new();
        bytes.put_count(job.worker);
        bytes.put_count(job.number);
        match self {
            Self::Ask { digest, ticket, name, lease } => {
                bytes.push(ASK);
                bytes.put_text(digest);
                bytes.put_count(*ticket);
                bytes.put_text(name);
                bytes.put_count(lease.as_nanos() as u64);
            }
            Self::Report(Report { replies, held, time_each, is_alone }) => {
                bytes.push(REPORT);
                bytes.put_count(replies.len() as u64);
                for (at, reply) in replies {
                    bytes.put_count(*at as u64);
                    put_bytes(&mut bytes, reply);
                }
                bytes.put_count(held.start as u64);
                bytes.put_count(held.end as u64);
                bytes.put_count(time_each.as_nanos() as u64);
                bytes.push(u8::from(*is_alone));
            }
        }
        bytes.into()
    }

    pub fn decode(bytes: &Bytes) -> Result<(JobId, Self), Malformed> {
        let mut from = Decoder::new(bytes);
        let job = JobId { worker: from.count()?, number: from.count()? };
        let request = match from.array()? {
            [ASK] => Self::Ask {
                digest: from.text()?.into(),
                ticket: from.count()?,
                name: from.text()?.into(),
                lease: Duration::from_nanos(from.count()?),
            },
            [REPORT] => Self::Report(Report {
                replies: from.list(|from| Ok((from.count()?, bytes.slice_ref(from.bytes()?))))?,
                held: from.count()?..from.count()?,
                time_each: Duration::from_nanos(from.count()?),
                is_alone: from.array()? == [1],
            }),
            _ => return Err(Malformed("a request has an unknown kind")),
        };
        Ok((job, request))
    }
}

impl Grant {
    pub fn encode(&self) -> Bytes {
        let mut bytes = Vec::new();
        bytes.put_count(self.calls.len() as u64);
        self.calls.iter().for_each(|call| put_bytes(&mut bytes, call));
        bytes.push(u8::from(self.needs_isolation));
        bytes.into()
    }

    pub fn decode(bytes: &Bytes) -> Result<Self, Malformed> {
        let mut from = Decoder::new(bytes);
        let calls = from.list(|from| Ok(bytes.slice_ref(from.bytes()?)))?;
        Ok(Self { calls, needs_isolation: from.array()? == [1] })
    }
}

fn put_bytes(bytes: &mut Vec<u8>, item: &[u8]) {
    bytes.put_count(item.len() as u64);
    bytes.extend_from_slice(item);
}
