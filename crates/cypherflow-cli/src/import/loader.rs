//! Stores rows as facts, and joins relationships to their nodes.

use std::{collections::hash_map::Entry, fmt};

use cypherflow::{
    NodeId, Properties, Record, Stats, Symbol, Value,
    graph::{Contribution, Direction, Ends, GraphError, GraphWrite, IndexDefinition, WEIGHT},
};
use foldhash::HashMap;

use super::{End, Id, Row};
use crate::{error::Error, interrupt::Interrupt, output::shortened};

pub(super) struct Loader<'a> {
    facts: &'a mut dyn GraphWrite,
    interrupt: &'a Interrupt<'a>,
    constraints: Vec<IndexDefinition>,
    ids: HashMap<Id, NodeId>,
    /// Relationships that came before one of their nodes, each with its file and line.
    waiting: Vec<(&'a str, u64, Row)>,
    stats: Stats,
}

impl<'a> Loader<'a> {
    pub fn new(facts: &'a mut dyn GraphWrite, interrupt: &'a Interrupt<'a>) -> Self {
        let constraints = facts.indexes().into_iter().filter(|index| index.unique).collect();
        let (ids, waiting, stats) = Default::default();
        Self { facts, interrupt, constraints, ids, waiting, stats }
    }

    pub fn add(&mut self, file: &'a str, line: u64, row: Row) -> Result<(), Error> {
        let is_unseen = |end: &End| matches!(end, End::Id(id) if !self.ids.contains_key(id));
        if matches!(&row, Row::Relationship { ends, .. } if ends.iter().any(is_unseen)) {
            self.waiting.push((file, line, row));
            return self.interrupt.check();
        }
        self.store(file, line, row)
    }

    pub fn finish(mut self) -> Result<Stats, Error> {
        for (file, line, row) in std::mem::take(&mut self.waiting) {
            self.store(file, line, row)?;
        }
        // Ctrl-C also ends the program that writes a pipe, whose half must not pass for the whole.
        self.interrupt.check()?;
        Ok(self.stats)
    }

    fn store(&mut self, file: &str, line: u64, row: Row) -> Result<(), Error> {
        self.interrupt.check()?;
        let stored = match row {
            Row::Node { id, record } => self.store_node(id, record),
            Row::Relationship { ends, rel_type, properties, contributions } => {
                self.store_relationship(&ends, rel_type, properties, &contributions)
            }
        };
        stored.map_err(|problem| Error::at(file, line, problem))
    }

    fn store_node(&mut self, id: Option<Id>, record: Record) -> Result<(), String> {
        let node = self.check_unique(&record).and_then(|()| self.facts.create_node(record));
        let node = node.map_err(|error| error.to_string())?;
        self.stats.nodes_created += 1;
        match id.map(|id| self.ids.entry(id)) {
            Some(Entry::Occupied(taken)) => {
                return Err(format!("an earlier node has the id {}", taken.key()));
            }
            Some(Entry::Vacant(free)) => drop(free.insert(node)),
            None => {}
        }
        Ok(())
    }

    /// The commit would refuse a repeated key too, but could not name its row.
    fn check_unique(&self, record: &Record) -> Result<(), GraphError> {
        for IndexDefinition { name, label, keys, .. } in &self.constraints {
            let first = keys.first().and_then(|&key| Some((key, record.properties.get(key)?)));
            let Some((key, value)) = first.filter(|_| record.labels.has(*label)) else { continue };
            let is_same = |other: NodeId, key: Symbol| {
                let theirs = self.facts.node_property(other, key);
                record.properties.get(key).is_some_and(|own| own.equals(&theirs) == Some(true))
            };
            let mut others = Vec::new();
            self.facts.seek(Some(*label), key, value, &mut others);
            if others.iter().any(|&other| keys.iter().all(|&key| is_same(other, key))) {
                let (constraint, value) = (name.clone(), value.clone());
                return Err(GraphError::NotUnique { constraint, label: *label, key, value });
            }
        }
        Ok(())
    }

    fn store_relationship(
        &mut self,
        [from, to]: &[End; 2],
        rel_type: Symbol,
        properties: Properties,
        contributions: &[Contribution],
    ) -> Result<(), String> {
        let ends = Ends { from: self.find(from)?, rel_type, to: self.find(to)? };
        let is_stored = match contributions {
            [] => self.facts.create_rel(ends, properties).map(|_| true),
            _ => self.contribute(ends, &properties, contributions),
        };
        self.stats.relationships_created += u64::from(is_stored.map_err(|it| it.to_string())?);
        Ok(())
    }

    /// The contributions take the place of the `weight`. Returns false if all have expired.
    fn contribute(
        &mut self,
        Ends { from, rel_type, to }: Ends,
        properties: &Properties,
        contributions: &[Contribution],
    ) -> Result<bool, GraphError> {
        for &(weight, expires_at) in contributions {
            self.facts.add_weight(from, rel_type, to, weight, expires_at)?;
        }
        let mut hops = Vec::new();
        self.facts.between(from, to, Direction::Outgoing, &[rel_type], &mut hops);
        let Some(hop) = hops.iter().find(|hop| !self.facts.contributions(hop.rel).is_empty())
        else {
            return Ok(false);
        };
        let mut all = self.facts.rel_properties(hop.rel);
        all.extend(properties.pairs().filter(|(key, _)| *key != *WEIGHT));
        self.facts.update_rel(hop.rel, all).map(|()| true)
    }

    fn find(&self, end: &End) -> Result<NodeId, String> {
        match *end {
            End::Id(ref id) => self.ids.get(id).copied().ok_or_else(|| {
                format!(
                    "no node in these files has the id {id}; name stored nodes with --from and --to"
                )
            }),
            End::Key { label, key, ref value } => self.find_by_key(label, key, value),
        }
    }

    fn find_by_key(&self, label: Symbol, key: Symbol, value: &Value) -> Result<NodeId, String> {
        // A cell cannot say whether `42` is text or a number, so either will do; `042` is text.
        let number = value.as_str().and_then(|text| {
            let number =
                text.parse().map(Value::Integer).or_else(|_| text.parse().map(Value::Float));
            number.ok().filter(|number| number.to_string() == text)
        });
        let mut found = Vec::new();
        for value in [value].into_iter().chain(&number) {
            self.facts.seek(Some(label), key, value, &mut found);
        }
        match found[..] {
            [node] => Ok(node),
            [] => Err(format!("no :{label} node has {key} = {}", shortened(value))),
            _ => Err(format!("{} :{label} nodes have {key} = {}", found.len(), shortened(value))),
        }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", shortened(&self.name))?;
        self.group.iter().try_for_each(|group| write!(f, " of the group {group}"))
    }
}
