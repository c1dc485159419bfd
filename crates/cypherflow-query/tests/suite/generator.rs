//! Random graphs, and random statements whose outcome does not depend on the order of rows.

use cypherflow_graph::{Graph, Labels, Properties, Record, Rel, Value};
use fastrand::Rng;

/// `u` is unique, `i` is always an integer, `f` a float, and `v` is anything or nothing.
pub fn graph(rng: &mut Rng, nodes: u32, rels: u32) -> Graph {
    let mut graph = Graph::new(3);
    let properties = |rng: &mut Rng, unique: u32| {
        let any = [
            Value::Null,
            0.into(),
            1.into(),
            2.into(),
            1.0.into(),
            2.5.into(),
            "a".into(),
            [1].into(),
        ];
        Properties::from([
            ("u", unique.into()),
            ("i", rng.i64(-2..6).into()),
            ("v", rng.choice(any).unwrap()),
            ("f", rng.choice([-1.5, 0.0, 1.0, 2.5, 3.0, f64::NAN]).unwrap().into()),
        ])
    };
    for node in 0..nodes {
        let labels: Labels = ["A", "B"].into_iter().filter(|_| rng.u8(..3) > 0).collect();
        graph.put_node(node, Some(Record { labels, properties: properties(rng, node) }));
    }
    for rel in 0..rels {
        let rel_type = rng.choice(["R", "S"]).unwrap().into();
        graph.put_rel(
            rel,
            Some(Rel::new(rng.u32(..nodes), rel_type, rng.u32(..nodes), properties(rng, rel))),
        );
    }
    graph
}

pub struct Generator<'r> {
    rng: &'r mut Rng,
    nodes: Vec<String>,
    rels: Vec<String>,
    /// Lists of relationships.
    lists: Vec<String>,
    paths: Vec<String>,
    numbers: Vec<String>,
    names: usize,
    /// Whether numbers may be floats, whose sums depend on the order of the rows.
    floats: bool,
}

impl<'r> Generator<'r> {
    pub fn new(rng: &'r mut Rng) -> Self {
        Self {
            rng,
            nodes: vec![],
            rels: vec![],
            lists: vec![],
            paths: vec![],
            numbers: vec![],
            names: 0,
            floats: false,
        }
    }

    /// Patterns, subqueries and writes, for a small graph.
    pub fn statement(&mut self) -> String {
        let mut text = self.match_clause("MATCH");
        for _ in 0..self.rng.u8(..3) {
            text += &match self.rng.u8(..10) {
                0 | 1 => self.match_clause("MATCH"),
                2 | 3 => self.match_clause("OPTIONAL MATCH"),
                4 => format!("UNWIND [0, 1, 1] AS {} ", self.declare(|this| &mut this.numbers)),
                5 | 6 => self.with(),
                7 => self.shortest(),
                _ => self.write() + " WITH * ",
            };
        }
        text + &self.ending()
    }

    /// One scan, for a graph of several batches.
    pub fn scan(&mut self) -> String {
        self.floats = true;
        let node = self.declare(|this| &mut this.nodes);
        let label = self.pick(&["", ":A", ":A:B"]);
        format!("MATCH ({node}{label}) {}{}", self.filter(), self.ending())
    }

    fn one_in(&mut self, cases: u8) -> bool {
        self.rng.u8(..cases) == 0
    }

    fn pick(&mut self, options: &[&str]) -> String {
        options[self.rng.usize(..options.len())].to_owned()
    }

    fn known(&mut self, kind: fn(&mut Self) -> &mut Vec<String>) -> Option<String> {
        let names = kind(self).clone();
        self.rng.choice(names)
    }

    fn declare(&mut self, kind: fn(&mut Self) -> &mut Vec<String>) -> String {
        self.names += 1;
        let name = format!("x{}", self.names);
        kind(self).push(name.clone());
        name
    }

    fn any_node(&mut self) -> String {
        self.known(|this| &mut this.nodes).expect("every statement starts with a node")
    }

    fn node(&mut self) -> String {
        let known = self.known(|this| &mut this.nodes).filter(|_| self.one_in(3));
        let name = known.unwrap_or_else(|| self.declare(|this| &mut this.nodes));
        let labels = self.pick(&["", "", "", "", ":A", ":B", ":A:B", ":A|B", ":!A"]);
        format!("({name}{labels}{})", self.properties())
    }

    fn properties(&mut self) -> String {
        if self.one_in(6) {
            self.pick(&[" {v: 1}", " {u: 1}", " {i: 2}", " {v: [1]}", " {i: 1, u: 2}"])
        } else {
            String::new()
        }
    }

    fn arrow(&mut self, inside: &str) -> String {
        self.pick(&["-[]->", "<-[]-", "-[]-"]).replace("[]", &format!("[{inside}]"))
    }

    fn length(&mut self) -> String {
        self.pick(&["*", "*0..", "*0..2", "*1..2", "*1..3", "*2", "*2..3", "*..4", "*0"])
    }

    fn types(&mut self) -> String {
        self.pick(&["", "", ":R", ":S", ":R|S"])
    }

    fn path(&mut self, earlier_rels: &mut Vec<String>) -> String {
        let mut path = self.node();
        for _ in 0..self.rng.u8(..3) {
            let (name, length) = match self.rng.u8(..8) {
                0 => (self.declare(|this| &mut this.lists), self.length()),
                1 | 2 => (String::new(), self.length()),
                3 if !earlier_rels.is_empty() => (earlier_rels.remove(0), String::new()),
                _ => (self.declare(|this| &mut this.rels), String::new()),
            };
            let inside = format!("{name}{}{length}{}", self.types(), self.properties());
            path += &(self.arrow(&inside) + &self.node());
        }
        if self.one_in(5) {
            format!("{} = {path}", self.declare(|this| &mut this.paths))
        } else {
            path
        }
    }

    fn match_clause(&mut self, keyword: &str) -> String {
        let mut earlier_rels = self.rels.clone();
        let paths: Vec<_> =
            (0..1 + u8::from(self.one_in(3))).map(|_| self.path(&mut earlier_rels)).collect();
        format!("{keyword} {} {}", paths.join(", "), self.filter())
    }

    fn shortest(&mut self) -> String {
        let (from, to) = (self.any_node(), self.declare(|this| &mut this.nodes));
        let inside = self.types() + &self.pick(&["*", "*0..", "*..2"]);
        let (arrow, path) = (self.arrow(&inside), self.declare(|this| &mut this.paths));
        format!("MATCH {path} = allShortestPaths(({from}){arrow}({to})) {}", self.filter())
    }

    fn filter(&mut self) -> String {
        let tests: Vec<_> = (0..self.rng.u8(..3)).map(|_| self.test(2)).collect();
        if tests.is_empty() { String::new() } else { format!("WHERE {} ", tests.join(" AND ")) }
    }

    fn number(&mut self) -> String {
        let rel = self.known(|this| &mut this.rels).filter(|_| self.one_in(3));
        let element = rel.unwrap_or_else(|| self.any_node());
        let (list, path) = (self.known(|this| &mut this.lists), self.known(|this| &mut this.paths));
        match (self.rng.u8(..14), self.known(|this| &mut this.numbers), list, path) {
            (0, Some(number), ..) => number,
            (1, _, Some(list), _) => self
                .pick(&["size(L)", "L[0].i", "L[-1].i", "head(L).u", "last(L).u", "L[2].u"])
                .replace('L', &list),
            (2, .., Some(path)) => self
                .pick(&["length(P)", "relationships(P)[0].u", "nodes(P)[1].u"])
                .replace('P', &path),
            (3 | 4, ..) => self.rng.i8(-1..4).to_string(),
            (5, ..) => format!("({element}.i {} {})", self.pick(&["+", "-", "*"]), self.number()),
            (6, ..) => format!("({element}.i {} {})", self.pick(&["%", "/"]), self.rng.u8(1..4)),
            (7, ..) => format!("abs({element}.i)"),
            (8 | 13, ..) if self.floats => {
                self.pick(&["#.f", "(#.f + 1)", "(4 / #.f)"]).replace('#', &element)
            }
            (8..=10, ..) => format!("{element}.u"),
            _ => format!("{element}.i"),
        }
    }

    fn value(&mut self) -> String {
        if self.one_in(3) { self.any_node() + ".v" } else { self.number() }
    }

    fn test(&mut self, depth: u8) -> String {
        let (node, path) = (self.any_node(), self.known(|this| &mut this.paths));
        match (self.rng.u8(..16), path) {
            (0, _) if depth > 0 => format!(
                "({} {} {})",
                self.test(depth - 1),
                self.pick(&["OR", "XOR", "AND"]),
                self.test(depth - 1)
            ),
            (1, _) if depth > 0 => format!("NOT ({})", self.test(depth - 1)),
            (2, _) => format!("{} IS {}NULL", self.value(), self.pick(&["", "NOT "])),
            (3, _) => format!("{} IN [1, 2, 1.0, null, 'a']", self.value()),
            (4, _) => format!("{node}:{}", self.pick(&["A", "B"])),
            (5, _) => format!(
                "id({node}) {}",
                self.pick(&["= 12884901889", "IN [12884901888, 12884901890, 7]"])
            ),
            (6, _) => {
                let inside = self.types() + &self.length();
                let other = if self.one_in(2) { self.any_node() } else { ":A".into() };
                format!("EXISTS {{ ({node}){}({other}) }}", self.arrow(&inside))
            }
            (7 | 8, Some(path)) => {
                let (quantifier, part) =
                    (self.pick(&["all", "none", "any"]), self.pick(&["nodes", "relationships"]));
                format!(
                    "{quantifier}(e IN {part}({path}) WHERE e.{} > {})",
                    self.pick(&["i", "v"]),
                    self.number()
                )
            }
            (10, _) => format!("{} < {} <= {}", self.number(), self.value(), self.number()),
            (9, _) => format!("{node} {} {}", self.pick(&["=", "<>"]), self.any_node()),
            _ => format!(
                "{} {} {}",
                self.value(),
                self.pick(&["=", "=", "=", "<", ">=", "<>"]),
                self.value()
            ),
        }
    }

    fn with(&mut self) -> String {
        let (node, number) = (self.any_node(), self.number());
        self.nodes = vec![node.clone()];
        [&mut self.rels, &mut self.lists, &mut self.paths, &mut self.numbers]
            .into_iter()
            .for_each(Vec::clear);
        let name = self.declare(|this| &mut this.numbers);
        let item = self
            .pick(&["DISTINCT #", "#", "count(*)", "max(#)", "count(DISTINCT #)"])
            .replace('#', &number);
        format!("WITH {item} AS {name}, {node} {}", self.filter())
    }

    fn write(&mut self) -> String {
        let (node, number) = (self.any_node(), self.number());
        let write = self.pick(&[
            "SET X:B",
            "SET X.v = 7",
            "REMOVE X:A",
            "CREATE (:A {u: -1, i: #})",
            "MERGE (:B {u: -2, i: coalesce(#, 0)})",
            "FOREACH (e IN [1, 2] | SET X.w = coalesce(X.w, 0) + e)",
        ]);
        write.replace('X', &node).replace('#', &number)
    }

    fn ending(&mut self) -> String {
        let (a, b, node) = (self.number(), self.number(), self.any_node());
        let whole =
            self.known(|this| &mut this.paths).or_else(|| self.known(|this| &mut this.lists));
        match self.rng.u8(..9) {
            0 => format!("RETURN DISTINCT {a} AS a, {node}.u AS b"),
            1 => format!("RETURN count(DISTINCT {node}) AS a, min({a}) AS b"),
            2 => format!("RETURN {a} AS a, count(*) AS b, sum({b}) AS c, count({node}.v) AS d"),
            3 => format!("RETURN count({node}) AS a, sum({a}) AS b, avg({b}) AS c, max({b}) AS d"),
            4 | 5 => {
                let (first, second) = (self.pick(&["", " DESC"]), self.pick(&["", " DESC"]));
                let (skip, limit) = (self.rng.u8(..3), self.rng.u8(..12));
                format!(
                    "RETURN {a} AS a, {b} AS b ORDER BY a{first}, b{second} SKIP {skip} LIMIT {limit}"
                )
            }
            6 => format!("RETURN {a} AS a, count(DISTINCT {}) AS b", self.value()),
            7 => format!("RETURN {a} AS a, count({}) AS b", whole.unwrap_or(node)),
            _ => format!("RETURN {a} AS a, {} AS b, {} AS c", self.value(), whole.unwrap_or(node)),
        }
    }
}
