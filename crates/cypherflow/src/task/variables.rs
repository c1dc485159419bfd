//! Checking a spec without an engine, for whoever reads specs from a file.

use std::ops::Range;

use super::{CompiledTask, Output, Spec};
use crate::{Error, Files};

/// The variables of a spec, by which [`Inputs`](super::Inputs) finds elements.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Variables {
    /// The output node's.
    pub output: String,
    /// For each input, those of its other elements in the order of its path: each with whether it is
    /// a node.
    pub inputs: Vec<Vec<(String, bool)>>,
}

/// One of the texts of a spec. Inputs are counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpecPart {
    /// The output node.
    Output,
    /// `computed_when`.
    ComputedWhen,
    /// An input's path.
    Path(usize),
    /// An input's `fireable_when`.
    FireableWhen(usize),
}

/// A mistake in the Cypher of a spec.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SpecMistake {
    /// Which text.
    pub part: SpecPart,
    /// Where in that text.
    pub bytes: Range<usize>,
    /// What is wrong, without the place.
    pub problem: String,
}

impl SpecPart {
    pub(super) fn name(self, spec: &Spec) -> String {
        match self {
            Self::Output => "output".into(),
            Self::ComputedWhen => "computed_when".into(),
            Self::Path(at) => format!("input `{}`", spec.inputs[at].0),
            Self::FireableWhen(at) => format!("fireable_when of input `{}`", spec.inputs[at].0),
        }
    }
}

impl Spec {
    /// Checks the spec as building an engine would, and lists its variables.
    ///
    /// ```
    /// let spec = cypherflow::Spec::new("Double", "(d:Number)", "d.value IS NOT NULL");
    /// assert!(spec.check().is_err(), "it has no input");
    /// assert_eq!(spec.input("half", "(n)-[r:DOUBLED]->(d)").check()?.output, "d");
    /// # Ok::<(), cypherflow::Error>(())
    /// ```
    pub fn check(&self) -> Result<Variables, Error> {
        // With a version, the program need not be hashed.
        let spec = self.clone().version("0");
        let task = match spec.policy.batch {
            Some(_) => spec.compute_batch(async |_| Ok(Vec::new())),
            None => spec.compute(|_| Ok(Output::new())),
        };
        let task = CompiledTask::new(task, &Files::new(None))?;
        let inputs = task.inputs.iter().map(|input| {
            input.slots.iter().map(|slot| (slot.variable.clone(), slot.is_node())).collect()
        });
        Ok(Variables { inputs: inputs.collect(), output: task.output_variable.clone() })
    }
}
