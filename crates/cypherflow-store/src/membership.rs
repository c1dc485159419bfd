//! What makes a data folder a copy of a cluster's Experience.

use cypherflow_graph::encoding::Malformed;
use redb::{ReadTransaction, ReadableTable, TableDefinition, TableError, WriteTransaction};

use crate::error::Fault;

/// Only a cluster's folder has it.
const CLUSTER: TableDefinition<'static, (), (&str, &[u8])> = TableDefinition::new("cluster");

/// The cluster whose log a folder follows, and how far it has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Membership {
    /// The cluster's id.
    pub cluster: String,
    /// The position in the log, and what else the engine needs to read on from there.
    pub state: Vec<u8>,
}

impl Membership {
    pub(crate) fn write(&self, transaction: &WriteTransaction) -> Result<(), Fault> {
        transaction.open_table(CLUSTER)?.insert((), (&*self.cluster, &*self.state))?;
        Ok(())
    }

    pub(crate) fn read(transaction: &ReadTransaction) -> Result<Option<Self>, Fault> {
        let table = match transaction.open_table(CLUSTER) {
            Err(TableError::TableDoesNotExist(_)) => return Ok(None),
            table => table?,
        };
        let row = table.get(())?.ok_or(Malformed("the cluster's id is missing"))?;
        let (cluster, state) = row.value();
        Ok(Some(Self { cluster: cluster.into(), state: state.into() }))
    }
}
