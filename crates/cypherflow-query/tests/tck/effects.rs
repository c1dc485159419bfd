//! Side effects, which the kit defines as differences between the graph before and after.

use std::collections::{BTreeMap, BTreeSet};

use cypherflow_graph::{Graph, Properties};

/// What a graph holds, by the kit's name for each kind of thing.
#[derive(Default)]
pub struct Snapshot(BTreeMap<&'static str, BTreeSet<String>>);

impl Snapshot {
    pub fn of(graph: &Graph) -> Self {
        let mut all = Self::default();
        for (index, record) in
            (0..graph.node_slots()).filter_map(|index| Some((index, graph.node(index)?)))
        {
            all.add("nodes", index, &record.properties);
            all.0
                .entry("labels")
                .or_default()
                .extend(record.labels.iter().map(ToString::to_string));
        }
        for (index, rel) in
            (0..graph.rel_slots()).filter_map(|index| Some((index, graph.rel(index)?)))
        {
            all.add("relationships", index, rel.properties());
        }
        all
    }

    fn add(&mut self, kind: &'static str, index: u32, properties: &Properties) {
        self.0.entry(kind).or_default().insert(index.to_string());
        let properties =
            properties.pairs().map(|(key, value)| format!("{kind} {index} {key:?} {value}"));
        self.0.entry("properties").or_default().extend(properties);
    }

    /// The counts that are not zero, under names such as `+nodes`.
    pub fn changes_to(&self, after: &Self) -> BTreeMap<String, usize> {
        let mut counts = BTreeMap::new();
        for (sign, has, lacks) in [('+', after, self), ('-', self, after)] {
            for (kind, things) in &has.0 {
                let count =
                    things.difference(lacks.0.get(kind).unwrap_or(&BTreeSet::new())).count();
                counts.extend((count > 0).then(|| (format!("{sign}{kind}"), count)));
            }
        }
        counts
    }
}
