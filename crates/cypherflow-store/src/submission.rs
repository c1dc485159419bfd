use std::{fmt, num::ParseIntError, str::FromStr};

use cypherflow_graph::{
    ArcStr,
    encoding::{Decoder, Encoder, Malformed},
};

use crate::{Counts, Status};

/// Identifies a submission. It prints as 32 hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SubmissionId {
    /// Counts the submissions of a data folder, so later ids sort after earlier ones.
    pub sequence: u64,
    /// Random for each start of an engine, so ids differ between folders and after a crash.
    pub engine: u64,
}

impl fmt::Display for SubmissionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}{:016x}", self.sequence, self.engine)
    }
}

impl FromStr for SubmissionId {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let bits = u128::from_str_radix(text, 16)?;
        Ok(Self { sequence: (bits >> 64) as u64, engine: bits as u64 })
    }
}

/// What the history keeps of one submission.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SubmissionRecord {
    /// Its id.
    pub id: SubmissionId,
    /// The id by which its clients know it, if it was taken over from another engine of a cluster.
    pub inherited_id: Option<SubmissionId>,
    /// What was submitted.
    pub expression: ArcStr,
    /// The parser that read it.
    pub parser: ArcStr,
    /// How it stands.
    pub status: Status,
    /// When it started, in milliseconds since 1970.
    pub started_at: u64,
    /// When it ended, likewise; 0 while it runs.
    pub finished_at: u64,
    /// How its tasks ended.
    pub counts: Counts,
    /// Why it failed.
    pub errors: Vec<String>,
    /// Its graph and tasks, as written by a [`TraceWriter`](crate::TraceWriter).
    pub trace: Vec<u8>,
    /// Whether its client was given its id, and did not wait for its end.
    pub is_accepted: bool,
    /// A packed [`Request`](crate::Request) while it runs, and then an [`Answer`](crate::Answer).
    /// Empty if that was not kept.
    pub appendix: Vec<u8>,
    /// What its tasks logged, in the order of their ids.
    pub logs: Vec<(u64, ArcStr)>,
}

impl SubmissionRecord {
    /// The id by which its clients know it.
    pub fn public_id(&self) -> SubmissionId {
        self.inherited_id.unwrap_or(self.id)
    }

    /// The whole record, for keeping outside a data folder.
    pub fn pack(&self) -> Vec<u8> {
        self.written_after(self.id.sequence.to_le_bytes().to_vec())
    }

    /// What is stored under its sequence number.
    pub(crate) fn without_sequence(&self) -> Vec<u8> {
        self.written_after(Vec::with_capacity(self.size()))
    }

    fn written_after(&self, mut out: Vec<u8>) -> Vec<u8> {
        self.write_head(&mut out);
        out.extend_from_slice(&self.trace);
        self.write_tail(&mut out);
        out
    }

    /// Undoes [`pack`](Self::pack).
    pub fn unpack(bytes: &[u8]) -> Result<Self, Malformed> {
        let (sequence, rest) =
            bytes.split_first_chunk().ok_or(Malformed("a record is cut short"))?;
        Self::read(u64::from_le_bytes(*sequence), rest)
    }

    /// About how many bytes the record takes.
    pub fn size(&self) -> usize {
        let errors: usize = self.errors.iter().map(String::len).sum();
        let logs: usize = self.logs.iter().map(|log| size_of_val(log) + log.1.len()).sum();
        let packed = self.trace.len() + self.appendix.len();
        size_of::<Self>() + self.expression.len() + errors + logs + packed
    }

    /// What the task with this id logged.
    pub fn log(&self, task_id: u64) -> Option<&ArcStr> {
        self.logs.binary_search_by_key(&task_id, |log| log.0).ok().map(|at| &self.logs[at].1)
    }

    /// Everything but the sequence number, which is the record's key, and the trace, which follows.
    pub(crate) fn write_head(&self, out: &mut Vec<u8>) {
        out.put_count(self.id.engine);
        out.put_text(&self.expression);
        out.put_text(&self.parser);
        out.put_count(self.status as u64);
        out.put_count(self.started_at);
        out.put_count(self.finished_at);
        self.counts.by_state().for_each(|(_, count)| out.put_count(count));
        out.put_count(self.errors.len() as u64);
        self.errors.iter().for_each(|error| out.put_text(error));
        out.put_count(self.trace.len() as u64);
    }

    /// What follows the trace. It is left out if there is nothing to say.
    pub(crate) fn write_tail(&self, out: &mut Vec<u8>) {
        let has_more = !self.logs.is_empty() || self.inherited_id.is_some();
        if self.is_accepted || !self.appendix.is_empty() || has_more {
            out.push(self.is_accepted.into());
            out.put_count(self.appendix.len() as u64);
            out.extend_from_slice(&self.appendix);
        }
        if has_more {
            out.put_count(self.logs.len() as u64);
            for (task_id, text) in &self.logs {
                out.put_count(*task_id);
                out.put_text(text);
            }
        }
        if let Some(SubmissionId { sequence, engine }) = self.inherited_id {
            [sequence, engine].into_iter().for_each(|half| out.put_count(half));
        }
    }

    pub(crate) fn read(sequence: u64, bytes: &[u8]) -> Result<Self, Malformed> {
        let mut from = Decoder::new(bytes);
        let status =
            |number: usize| Status::ALL.get(number).ok_or(Malformed("a status is unknown"));
        Ok(Self {
            id: SubmissionId { sequence, engine: from.count()? },
            expression: from.text()?.into(),
            parser: from.text()?.into(),
            status: *status(from.count()?)?,
            started_at: from.count()?,
            finished_at: from.count()?,
            counts: Counts {
                computed: from.count()?,
                cached: from.count()?,
                aborted: from.count()?,
                not_eligible: from.count()?,
            },
            errors: from.list(|errors| errors.text().map(String::from))?,
            trace: from.bytes()?.into(),
            is_accepted: !from.is_finished() && from.array()? != [0],
            appendix: if from.is_finished() { Vec::new() } else { from.bytes()?.into() },
            logs: match from.is_finished() {
                true => Vec::new(),
                false => from.list(|from| Ok((from.count()?, from.text()?.into())))?,
            },
            inherited_id: match from.is_finished() {
                true => None,
                false => Some(SubmissionId { sequence: from.count()?, engine: from.count()? }),
            },
        })
    }
}
