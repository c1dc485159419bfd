//! The log of facts. Each item gives the whole new content of one slot, so the last one wins.
//! Contributions to weights are the exception: their items are steps, which are replayed in order.

use std::{borrow::Cow, io};

use cypherflow_graph::{
    Changes, Graph, GraphRead, IndexDefinition, Share, WeightChange,
    encoding::{Decoder, Encoder, Malformed},
};

use crate::{
    batches::Batches,
    error::Fault,
    results_log::{put_rel, read_rel},
};

const NODE: u8 = 0;
const NO_NODE: u8 = 1;
const REL: u8 = 2;
const NO_REL: u8 = 3;
const INDEXES: u8 = 4;
const SHARE: u8 = 5;
const NO_SHARES: u8 = 6;
/// What had expired by then stays so, whatever the clock says when the folder is next opened.
const MOMENT: u8 = 7;

/// The changes that build `facts` from nothing.
pub(crate) fn everything(facts: &Graph) -> Changes {
    let shares = |rel| facts.stored_shares(rel).map(move |share| (rel, WeightChange::Add(share)));
    Changes {
        weights: (0..facts.rel_slots()).flat_map(shares).collect(),
        nodes: (0..facts.node_slots()).filter(|&node| facts.stored_node(node).is_some()).collect(),
        rels: (0..facts.rel_slots()).filter(|&rel| facts.stored_rel(rel).is_some()).collect(),
        indexes: true,
    }
}

/// Gives `sink` what `changes` have made of `facts`, or else all of them, in batches for
/// [`read_facts`]. Batches that are joined are a batch.
pub fn write_facts(
    facts: &Graph,
    changes: Option<&Changes>,
    mut sink: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let changes = changes.map_or_else(|| Cow::Owned(everything(facts)), Cow::Borrowed);
    Batches::stream(|log| write(facts, &changes, log), |_, batch| sink(batch))
}

/// Logs what the changed slots hold now.
pub(crate) fn write(facts: &Graph, changes: &Changes, log: &mut Batches<'_>) -> Result<(), Fault> {
    for &index in &changes.nodes {
        let node = facts.stored_node(index);
        let out = log.item(if node.is_some() { NODE } else { NO_NODE })?;
        out.put_count(index.into());
        node.into_iter().for_each(|node| out.put_record(node));
    }
    for &index in &changes.rels {
        let rel = facts.stored_rel(index);
        let out = log.item(if rel.is_some() { REL } else { NO_REL })?;
        out.put_count(index.into());
        rel.into_iter().for_each(|rel| put_rel(out, rel));
    }
    for &(index, change) in &changes.weights {
        let (tag, time) = match change {
            WeightChange::Add(share) => (SHARE, share.expires_at),
            WeightChange::DropThrough(time) => (NO_SHARES, time),
        };
        let out = log.item(tag)?;
        out.put_count(index.into());
        out.extend(time.to_le_bytes());
        if let WeightChange::Add(Share { scale, units, .. }) = change {
            out.push(scale);
            out.extend(units.to_le_bytes());
        }
    }
    if facts.deadline().is_some() {
        log.item(MOMENT)?.extend(facts.moment().to_le_bytes());
    }
    if changes.indexes {
        let (out, indexes) = (log.item(INDEXES)?, facts.indexes());
        out.put_count(indexes.len() as u64);
        for index in indexes {
            out.put_text(&index.name);
            out.put_text(index.label.as_str());
            out.put_labels(index.keys);
            out.push(index.unique.into());
        }
    }
    Ok(())
}

/// Applies one batch, and adds what it touches to `changes`.
pub fn read_facts(
    facts: &mut Graph,
    batch: &[u8],
    mut changes: Option<&mut Changes>,
) -> Result<(), Malformed> {
    let mut from = Decoder::new(batch);
    while !from.is_finished() {
        match from.array()? {
            [tag @ (NODE | NO_NODE)] => {
                let index = from.count()?;
                facts.put_node(index, (tag == NODE).then(|| from.record()).transpose()?);
                changes.iter_mut().for_each(|changes| changes.nodes.push(index));
            }
            [tag @ (REL | NO_REL)] => {
                let index = from.count()?;
                facts.put_rel(index, (tag == REL).then(|| read_rel(&mut from)).transpose()?);
                changes.iter_mut().for_each(|changes| changes.rels.push(index));
            }
            [tag @ (SHARE | NO_SHARES)] => {
                let index = from.count()?;
                let change = match tag {
                    SHARE => WeightChange::Add(read_share(&mut from)?),
                    _ => WeightChange::DropThrough(read_integer(&mut from)?),
                };
                facts.put_weight(index, change);
                changes.iter_mut().for_each(|changes| changes.weights.push((index, change)));
            }
            [INDEXES] => {
                facts.put_indexes(from.list(read_index)?);
                changes.iter_mut().for_each(|changes| changes.indexes = true);
            }
            [MOMENT] => facts.set_moment(read_integer(&mut from)?),
            _ => return Err(Malformed("a fact is of an unknown kind")),
        }
    }
    Ok(())
}

fn read_integer(from: &mut Decoder<'_>) -> Result<i64, Malformed> {
    from.array().map(i64::from_le_bytes)
}

fn read_share(from: &mut Decoder<'_>) -> Result<Share, Malformed> {
    let (expires_at, [scale]) = (read_integer(from)?, from.array()?);
    Ok(Share { expires_at, scale, units: read_integer(from)? })
}

fn read_index(from: &mut Decoder<'_>) -> Result<IndexDefinition, Malformed> {
    Ok(IndexDefinition {
        name: from.text()?.into(),
        label: from.symbol()?,
        keys: from.labels()?,
        unique: from.array()? != [0],
    })
}
