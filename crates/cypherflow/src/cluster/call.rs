//! What goes to a worker and what comes back, as values and as bytes.

use std::{sync::Arc, time::Duration};

use cypherflow_graph::{
    ArcStr, Properties,
    encoding::{Decoder, Encoder, Malformed},
};
use smallvec::SmallVec;

use crate::{
    File, Files, Inputs, Output, TaskError, Transient,
    task::{CompiledTask, Element, Given},
};

const NODE: u8 = 0;
const RELATIONSHIP: u8 = 1;

const PROPERTIES: u8 = 0;
const EXPANSION: u8 = 1;
const FAILURE: u8 = 2;
const TRANSIENT_FAILURE: u8 = 3;

/// The inputs of one computation.
#[derive(Debug)]
pub struct Call(pub(crate) Inputs);

impl Call {
    /// What [`Offer::read`](super::Offer::read) reads.
    pub fn encode(&self) -> Vec<u8> {
        let (Given { elements, extents, .. }, mut bytes) = (&*self.0.0, Vec::with_capacity(128));
        bytes.put_count(extents.len() as u64);
        for &(start, matches) in extents {
            bytes.put_count(start.into());
            bytes.put_count(matches.into());
        }
        bytes.put_count(elements.len() as u64);
        for element in elements {
            match element {
                Element::Node(record) => {
                    bytes.push(NODE);
                    bytes.put_record(record);
                }
                Element::Rel(rel_type, properties) => {
                    bytes.push(RELATIONSHIP);
                    bytes.put_text(rel_type.as_str());
                    bytes.put_properties(properties);
                }
            }
        }
        bytes
    }

    pub(super) fn decode(bytes: &[u8], task: &Arc<CompiledTask>) -> Result<Self, Malformed> {
        let mut from = Decoder::new(bytes);
        let extents: SmallVec<_> = from.list(|from| Ok((from.count()?, from.count()?)))?;
        let elements: Vec<_> = from.list(|from| match from.array()? {
            [NODE] => from.record().map(Element::Node),
            [RELATIONSHIP] => Ok(Element::Rel(from.symbol()?, from.properties()?)),
            _ => Err(Malformed("an element has an unknown kind")),
        })?;
        if !fits(task, &extents, elements.len()) {
            return Err(Malformed("its inputs are not those of the task"));
        }
        let (task, log) = (Arc::clone(task), Some((Arc::default(), 0)));
        Ok(Self(Inputs(Box::new(Given { task, elements, extents, log }))))
    }

    /// The files that its inputs name.
    pub fn files(&self) -> Vec<File> {
        files_in(self.0.0.elements.iter().map(Element::properties))
    }

    /// The stored files of the engine or worker that has it.
    pub fn store(&self) -> &Files {
        self.0.files()
    }
}

/// Whether each input of the task has an extent, within the elements.
fn fits(task: &CompiledTask, extents: &[(u32, u32)], elements: usize) -> bool {
    extents.len() == task.inputs.len()
        && task.inputs.iter().zip(extents).all(|(input, &(start, matches))| {
            u64::from(start) + u64::from(matches) * input.slots.len() as u64 <= elements as u64
        })
}

fn files_in<'a>(all: impl IntoIterator<Item = &'a Properties>) -> Vec<File> {
    let mut files = Vec::new();
    let properties = all.into_iter().flat_map(|properties| properties.iter());
    properties.for_each(|property| File::gather(&property.value, &mut files));
    files
}

/// What came of one attempt at a [`Call`].
#[derive(Debug)]
pub struct Reply {
    pub(crate) result: Result<Output, Failure>,
    pub(crate) cost: Duration,
    pub(crate) log: ArcStr,
    pub(crate) worker: Option<ArcStr>,
}

#[derive(Debug)]
pub(crate) struct Failure {
    pub reason: String,
    pub is_transient: bool,
}

impl From<Failure> for TaskError {
    fn from(Failure { reason, is_transient }: Failure) -> Self {
        if is_transient { Transient::new(reason).into() } else { reason.into() }
    }
}

impl Reply {
    /// One that aborts the task.
    pub fn failure(reason: impl Into<String>) -> Self {
        let result = Err(Failure { reason: reason.into(), is_transient: false });
        Self { result, cost: Duration::ZERO, log: ArcStr::new(), worker: None }
    }

    /// The files that its output names.
    pub fn files(&self) -> Vec<File> {
        files_in(self.result.iter().map(|output| &output.properties))
    }

    /// What [`decode`](Self::decode) reads.
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(64);
        match &self.result {
            Ok(Output { properties, is_expansion }) => {
                bytes.push(if *is_expansion { EXPANSION } else { PROPERTIES });
                bytes.put_properties(properties);
            }
            Err(Failure { reason, is_transient }) => {
                bytes.push(if *is_transient { TRANSIENT_FAILURE } else { FAILURE });
                bytes.put_text(reason);
            }
        }
        bytes.put_count(self.cost.as_nanos().try_into().unwrap_or(u64::MAX));
        bytes.put_text(&self.log);
        bytes
    }

    /// Reads what the worker with this name has sent.
    pub fn decode(bytes: &[u8], worker: ArcStr) -> Result<Self, Malformed> {
        let mut from = Decoder::new(bytes);
        let result = match from.array()? {
            [kind @ (PROPERTIES | EXPANSION)] => {
                Ok(Output { properties: from.properties()?, is_expansion: kind == EXPANSION })
            }
            [kind @ (FAILURE | TRANSIENT_FAILURE)] => {
                Err(Failure { reason: from.text()?.into(), is_transient: kind != FAILURE })
            }
            _ => return Err(Malformed("a reply has an unknown kind")),
        };
        let cost = Duration::from_nanos(from.count()?);
        Ok(Self { result, cost, log: from.text()?.into(), worker: Some(worker) })
    }
}
