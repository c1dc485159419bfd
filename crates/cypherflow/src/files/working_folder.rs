use cypherflow_graph::{ArcStr, Map, Value};
use serde::{Deserialize, Serialize};

/// A saved request keeps it among its parameters, under a name that no statement would use.
const PARAMETER: ArcStr = arcstr::literal!("\0working folder");

/// Where the relative paths of a submission or a query start.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum WorkingFolder {
    /// In the process's own, or in the folder that the engine is [confined](crate::Files::confine) to.
    #[default]
    Default,
    /// In this folder, which is given as an absolute path with no symbolic links.
    At(String),
    /// On a machine whose files the engine cannot see, so that every path is refused.
    Elsewhere,
}

impl WorkingFolder {
    pub(crate) fn put_into(&self, params: &mut Map) {
        match self {
            Self::Default => params.remove(&PARAMETER),
            Self::At(path) => params.insert(PARAMETER, path.into()),
            Self::Elsewhere => params.insert(PARAMETER, false.into()),
        };
    }

    pub(crate) fn take_from(params: &mut Map) -> Self {
        match params.remove(&PARAMETER) {
            None => Self::Default,
            Some(Value::String(path)) => Self::At(path.to_string()),
            Some(_) => Self::Elsewhere,
        }
    }
}
