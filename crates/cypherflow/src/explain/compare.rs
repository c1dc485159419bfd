//! Lists what differs between two computations of one task.

use std::collections::BTreeSet;

use cypherflow_graph::{ArcStr, Map, Record, Value};
use cypherflow_store::Definition;
use foldhash::HashMap;

use super::{
    Aspect, Difference,
    difference::excerpt,
    sketch::{Hop, Layout, Member, Sketch, hash},
};
use crate::File;

const MAX_DIFFERENCES: usize = 20;

/// A task's version, and its definition if that is known.
pub(super) type Defined<'a> = (&'a ArcStr, Option<&'a Definition>);

#[derive(Default)]
pub(super) struct Comparison {
    pub differences: Vec<Difference>,
    pub omitted: usize,
    /// Whether something differs in the task itself.
    pub is_redefined: bool,
    /// The nodes of the submission at which something differs. `None` stands for what is written
    /// around the output node: its parameters and relationships.
    pub sources: Vec<Option<u32>>,
}

/// Where differences are being looked for.
#[derive(Clone, Copy)]
struct Site<'a> {
    aspect: Aspect,
    input: Option<&'a ArcStr>,
    member: Option<&'a Member>,
}

impl From<Aspect> for Site<'_> {
    fn from(aspect: Aspect) -> Self {
        Self { aspect, input: None, member: None }
    }
}

impl Comparison {
    pub fn definitions(&mut self, old: Defined<'_>, new: Defined<'_>) {
        if let (Some(old), Some(new)) = (old.1, new.1) {
            let has_parts = |it: &Definition| it.version_parts != Map::new().into();
            if has_parts(old) && has_parts(new) {
                self.values(Aspect::Version.into(), "", &old.version_parts, &new.version_parts);
            }
        }
        if self.differences.is_empty() {
            self.values(Aspect::Version.into(), "", &old.0.clone().into(), &new.0.clone().into());
        }
        if let (Some(old), Some(new)) = (old.1, new.1) {
            self.values(Aspect::Config.into(), "", &old.config, &new.config);
            self.values(Aspect::Spec.into(), "", &by_name(&old.spec), &by_name(&new.spec));
            if self.differences.is_empty() {
                // Only the order of the inputs is left to differ.
                self.values(Aspect::Spec.into(), "", &old.spec, &new.spec);
            }
        }
        self.is_redefined = !self.differences.is_empty();
    }

    pub fn inputs(&mut self, layout: &Layout, old: &Sketch, new: &Sketch) {
        if old.written.hash != new.written.hash {
            self.records(Aspect::Parameter.into(), "", &old.written.record, &new.written.record);
            self.sources.push(None);
        }
        for (hop, (old, new)) in layout.hops().zip(old.hops.iter().zip(&new.hops)) {
            self.members(hop, old.iter().collect(), new.iter().collect());
        }
    }

    fn members<'a>(&mut self, hop: &Hop, mut old: Vec<&'a Member>, mut new: Vec<&'a Member>) {
        pair_off(&mut old, &mut new, |it| Some(it.hash()));
        let numbered = |it: &Member| (!it.rel.features.is_empty()).then_some(it.rel.hash);
        let moved = pair_off(&mut old, &mut new, |it| Some(it.node.hash));
        let mut pairs = pair_off(&mut old, &mut new, |it| it.node.name().map(hash));
        // Members with names of their own are other things, wherever they stand.
        let is_nameless = |it: &Member| !hop.is_many || it.node.name().is_none();
        pairs.extend(pair_off(&mut old, &mut new, |it| numbered(it).filter(|_| is_nameless(it))));
        if old.len() == 1 && new.len() == 1 {
            pairs.extend(pair_off(&mut old, &mut new, |it| is_nameless(it).then_some(0)));
        }

        let site = Site { aspect: Aspect::Member, input: Some(&hop.input), member: None };
        let variable = hop.node.as_deref().unwrap_or(&hop.rel);
        let whole = |it: &Member| Some(it.node.record.properties.to_map().into());
        for member in new {
            self.add(site, variable, None, whole(member));
            self.sources.push(Some(member.source));
        }
        for member in old {
            self.add(site, variable, whole(member), None);
            self.sources.push(None);
        }
        for (old, new) in pairs.into_iter().chain(moved) {
            let site = Site { aspect: Aspect::Input, member: hop.is_many.then_some(new), ..site };
            if old.node.hash != new.node.hash {
                self.records(site, variable, &old.node.record, &new.node.record);
                self.sources.push(Some(new.source));
            }
            if old.rel.hash != new.rel.hash {
                self.records(site, &hop.rel, &old.rel.record, &new.rel.record);
                self.sources.push(None);
            }
        }
    }

    fn records(&mut self, site: Site<'_>, place: &str, old: &Record, new: &Record) {
        if old.labels != new.labels {
            let labels = |it: &Record| Some(it.labels.iter().copied().collect());
            self.add(site, &format!("labels({place})"), labels(old), labels(new));
        }
        self.maps(site, place, &old.properties.to_map(), &new.properties.to_map());
    }

    fn maps(&mut self, site: Site<'_>, place: &str, old: &Map, new: &Map) {
        for key in BTreeSet::from_iter(old.keys().chain(new.keys())) {
            let place = if place.is_empty() { key.to_string() } else { format!("{place}.{key}") };
            self.entries(site, &place, old.get(key), new.get(key));
        }
    }

    fn entries(&mut self, site: Site<'_>, place: &str, old: Option<&Value>, new: Option<&Value>) {
        match (old, new) {
            (Some(old), Some(new)) => self.values(site, place, old, new),
            _ => self.add(site, place, old.cloned(), new.cloned()),
        }
    }

    /// The recursion is bounded by the limit on the nesting of stored values.
    fn values(&mut self, site: Site<'_>, place: &str, old: &Value, new: &Value) {
        let is_other_file = || File::of(old).zip(File::of(new)).is_some_and(|(a, b)| a != b);
        match (old, new) {
            _ if old == new => {}
            (Value::Map(old), Value::Map(new)) if !is_other_file() => {
                self.maps(site, place, old, new)
            }
            (Value::List(old), Value::List(new)) => {
                // Without their common ends, one insertion does not make all later items differ.
                let start = old.iter().zip(&**new).take_while(|(a, b)| a == b).count();
                let (old, new) = (&old[start..], &new[start..]);
                let end =
                    old.iter().rev().zip(new.iter().rev()).take_while(|(a, b)| a == b).count();
                let (old, new) = (&old[..old.len() - end], &new[..new.len() - end]);
                for at in 0..old.len().max(new.len()) {
                    self.entries(
                        site,
                        &format!("{place}[{}]", start + at),
                        old.get(at),
                        new.get(at),
                    );
                }
            }
            _ => self.add(site, place, Some(old.clone()), Some(new.clone())),
        }
    }

    fn add(&mut self, site: Site<'_>, place: &str, old: Option<Value>, new: Option<Value>) {
        if self.differences.len() == MAX_DIFFERENCES {
            self.omitted += 1;
            return;
        }
        let member = site.member.and_then(|member| {
            let numbered = || member.rel.record.properties.pairs().next();
            let name = member.node.name().or_else(|| numbered().map(|it| (it.0.as_str(), it.1)));
            name.map(|(key, value)| excerpt(&format!("{key}: {value}"), 0))
        });
        let (aspect, input, place) = (site.aspect, site.input.cloned(), place.into());
        self.differences.push(Difference { aspect, input, place, member, old, new });
    }
}

/// Takes out the pairs of an old and a new member that have the same key.
fn pair_off<'a>(
    old: &mut Vec<&'a Member>,
    new: &mut Vec<&'a Member>,
    key: impl Fn(&Member) -> Option<u64>,
) -> Vec<(&'a Member, &'a Member)> {
    let (mut places, mut pairs) = (HashMap::<_, Vec<_>>::default(), Vec::new());
    for (place, key) in old.iter().enumerate().rev().filter_map(|(at, it)| Some((at, key(it)?))) {
        places.entry(key).or_default().push(place);
    }
    let mut left = Vec::from_iter(old.drain(..).map(Some));
    new.retain(|&member| {
        let partner = key(member).and_then(|key| left[places.get_mut(&key)?.pop()?].take());
        pairs.extend(partner.map(|partner| (partner, member)));
        partner.is_none()
    });
    old.extend(left.into_iter().flatten());
    pairs
}

/// A spec whose inputs are under their names, not in a list.
fn by_name(spec: &Value) -> Value {
    let Value::Map(spec) = spec else { return spec.clone() };
    let named = |input: &Value| match input {
        Value::Map(fields) => Some((fields.get("name")?.as_str()?.into(), input.clone())),
        _ => None,
    };
    let inputs = spec.get("inputs").and_then(Value::as_list).unwrap_or_default();
    let mut spec = Map::clone(spec);
    spec.insert("inputs".into(), Map::from_iter(inputs.iter().filter_map(named)).into());
    spec.into()
}
