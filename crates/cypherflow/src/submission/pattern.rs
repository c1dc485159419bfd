//! Answer or compute: turning `MATCH … RETURN` into the writes that build its pattern.

use cypherflow_cypher::ast::{
    self, Clause, ClauseKind, Direction, Expr, ExprKind, LabelExpr, LogicalOp, Match, Name,
    NodePattern, Path, Projection, ProjectionItem,
};
use cypherflow_graph::{Labels, Symbol};
use foldhash::HashMap;

use crate::{
    names::KEYS,
    syntax::{self, Mentions, Namer},
    task::TaskSet,
};

type Entries = Vec<(Name, Expr)>;
/// Why a read is not a pattern that could be computed.
type Why = &'static str;

#[derive(Default)]
struct Node {
    labels: Vec<Name>,
    /// From its property maps.
    inline: Entries,
    has_incoming: bool,
}

/// A pattern, with every element named and all its conditions gathered.
#[derive(Default)]
struct Pattern {
    paths: Vec<Path>,
    /// In order of first mention.
    names: Vec<Name>,
    nodes: HashMap<String, Node>,
    rels: HashMap<String, Entries>,
    conditions: Vec<Expr>,
}

/// `CREATE`s of the pattern, then all its conditions as a filter, then its `RETURN`.
pub(super) fn as_writes(query: &ast::Query, tasks: &TaskSet) -> Result<ast::Query, Why> {
    const OTHER_CLAUSES: Why = "only MATCH … RETURN, with no other clause, is computed";
    let [branch] = &*query.branches else { return Err(OTHER_CLAUSES) };
    let [matches @ .., last @ Clause { kind: ClauseKind::Return(_), .. }] = &*branch.clauses else {
        return Err(OTHER_CLAUSES);
    };
    let (mut pattern, mut namer) = (Pattern::default(), Namer::new("element"));
    for clause in matches {
        let ClauseKind::Match(Match { optional: false, paths, filter }) = &clause.kind else {
            return Err(OTHER_CLAUSES);
        };
        for mut path in paths.iter().cloned() {
            namer.name_all(&mut path);
            pattern.add(path, tasks)?;
        }
        pattern.conditions.extend(filter.clone());
    }
    if pattern.names.is_empty() {
        return Err("it has no pattern");
    }
    let mut searches = SearchFinder(false);
    ast::visit::Visitor::query(&mut searches, query);
    if searches.0 {
        return Err("it searches for further patterns");
    }
    let mut clauses = pattern.into_writes(tasks)?;
    clauses.push(last.clone());
    Ok(ast::Query::new(clauses))
}

struct SearchFinder(bool);

impl<'a> ast::visit::Visitor<'a> for SearchFinder {
    fn expr(&mut self, expr: &'a Expr) {
        self.0 |= syntax::find(expr, &mut Expr::is_search).is_some();
    }
}

fn is_constant(expr: &Expr) -> bool {
    Mentions::free(expr).is_empty()
}

/// The first value of a key is written. The filter tests the others.
fn map(mut entries: Entries) -> Option<Box<Expr>> {
    entries.sort_by(|a, b| a.0.text.cmp(&b.0.text));
    entries.dedup_by(|later, earlier| later.0 == earlier.0);
    (!entries.is_empty()).then(|| Box::new(ExprKind::Map(entries).into()))
}

impl Pattern {
    /// Takes the labels, properties and filters off the elements of `path`, and keeps what is left.
    fn add(&mut self, mut path: Path, tasks: &TaskSet) -> Result<(), Why> {
        if path.shortest.is_some() || path.relationships().any(|rel| rel.length.is_some()) {
            return Err("the pattern's length is not fixed");
        }
        for node in path.nodes_mut() {
            let name = syntax::text(&node.variable);
            let inline = self.take_conditions(name, &mut node.properties, &mut node.filter);
            if !self.nodes.contains_key(name) {
                self.names.push(name.into());
            }
            let known = self.nodes.entry(name.into()).or_default();
            known.inline.extend(inline);
            if let Some(labels) = node.labels.take() {
                let labels = labels.as_conjunction().ok_or("a node's labels are not fixed")?;
                known.labels.extend(labels.into_iter().cloned());
            }
        }
        for rel in path.hops.iter_mut().map(|hop| &mut hop.relationship) {
            if rel.types.as_ref().and_then(LabelExpr::as_label).is_none() {
                return Err("a relationship's type is not fixed");
            }
            let name = syntax::text(&rel.variable);
            let inline = self.take_conditions(name, &mut rel.properties, &mut rel.filter);
            if self.rels.insert(name.into(), inline).is_some() {
                return Err("it names a relationship twice");
            }
        }
        for (left, rel, right) in syntax::steps(&path) {
            let target = match tasks.flow(rel) {
                Direction::Outgoing => right,
                Direction::Incoming => left,
                Direction::Either => return Err("a relationship's direction is not fixed"),
            };
            self.nodes.entry(syntax::text(&target.variable).into()).or_default().has_incoming =
                true;
        }
        match (path.hops.is_empty(), &path.variable) {
            (true, Some(_)) => return Err("it names a path of one node"),
            (true, None) => {}
            (false, _) => self.paths.push(path),
        }
        Ok(())
    }

    /// Moves an element's conditions to the filter, and returns the properties that could be written.
    fn take_conditions(
        &mut self,
        element: &str,
        properties: &mut Option<Box<Expr>>,
        filter: &mut Option<Box<Expr>>,
    ) -> Entries {
        let mut entries = syntax::entries(&properties.take()).to_vec();
        let tests = entries.iter().cloned();
        let tests =
            tests.map(|(key, value)| syntax::equal(Expr::variable(element).property(key), value));
        self.conditions.extend(tests.chain(filter.take().map(|filter| *filter)));
        entries.retain(|(_, value)| is_constant(value));
        entries
    }

    /// For each variable, the `variable.key = constant` among the conditions.
    fn equalities(&self) -> HashMap<String, Entries> {
        let mut found = HashMap::<_, Entries>::default();
        for condition in self.conditions.iter().flat_map(syntax::conjuncts) {
            let ExprKind::Comparison { first, rest } = &condition.kind else { continue };
            let [(ast::ComparisonOp::Equal, second)] = &**rest else { continue };
            for (property, value) in [(&**first, second), (second, first)] {
                if let Some((variable, key)) =
                    syntax::as_property(property).filter(|_| is_constant(value))
                {
                    found
                        .entry(variable.text.clone())
                        .or_default()
                        .push((key.clone(), value.clone()));
                }
            }
        }
        found
    }

    fn into_writes(mut self, tasks: &TaskSet) -> Result<Vec<Clause>, Why> {
        let (keys, mut equalities) = (&*KEYS, self.equalities());
        let symbol = |name: &Name| Symbol::existing(name.as_str());
        let mut nodes = Vec::new();
        for name in &self.names {
            let Node { labels, mut inline, has_incoming } =
                self.nodes.remove(&name.text).unwrap_or_default();
            let names = labels.iter().map(|label| Symbol::try_new(label.as_str()));
            let own = names.collect::<Result<Vec<_>, _>>().and_then(Labels::try_new);
            let own = own.map_err(|_| "there is no room for the names of its labels")?;
            let is_parameter = |(key, _): &(Name, Expr)| {
                let key = symbol(key);
                !tasks
                    .for_labels(own)
                    .any(|it| key.is_some_and(|key| it.1.computed_keys.contains(&key)))
            };
            if has_incoming {
                inline.retain(is_parameter);
            } else {
                // A test of what a task would compute is written only if nothing else describes the node.
                let (described, tested): (Vec<_>, _) =
                    equalities.remove(&name.text).into_iter().flatten().partition(is_parameter);
                inline.extend(described);
                if inline.is_empty() {
                    inline = tested;
                }
            }
            inline.retain(|(key, _)| !symbol(key).is_some_and(|key| keys.owns(key)));
            if inline.is_empty() && !has_incoming {
                return Err("a source of the pattern has no properties");
            }
            let (variable, labels) = (Some(name.clone()), LabelExpr::all_of(labels));
            nodes.push(
                NodePattern { variable, labels, properties: map(inline), ..Default::default() }
                    .into(),
            );
        }
        for rel in
            self.paths.iter_mut().flat_map(|path| &mut path.hops).map(|hop| &mut hop.relationship)
        {
            let name = syntax::text(&rel.variable);
            let mut entries = self.rels.remove(name).unwrap_or_default();
            entries.extend(equalities.remove(name).unwrap_or_default());
            entries.retain(|(key, _)| !symbol(key).is_some_and(|key| keys.owns_on_rels(key)));
            rel.properties = map(entries);
        }

        let rels = self.paths.iter().flat_map(Path::relationships).map(|rel| &rel.variable);
        let everything = rels.chain(self.paths.iter().map(|path| &path.variable)).flatten();
        let item =
            |name: &Name| ProjectionItem::aliased(Expr::variable(name.clone()), name.clone());
        let items = self.names.iter().chain(everything).map(item).collect();
        let with = ClauseKind::With {
            projection: Projection { items, ..Default::default() },
            filter: syntax::join(LogicalOp::And, self.conditions),
        };
        let paths = (!self.paths.is_empty()).then_some(ClauseKind::Create(self.paths));
        let clauses = [Some(ClauseKind::Create(nodes)), paths, Some(with)];
        Ok(clauses.into_iter().flatten().map(Clause::from).collect())
    }
}
