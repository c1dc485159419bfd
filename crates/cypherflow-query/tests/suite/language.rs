//! What the TCK leaves out. Each line is a statement and its answer.

use cypherflow_query::{Context, Passes};

use crate::support::Db;

/// a -> b -> c -> d, a -> d by a `LONG` way round, and d -> a.
fn roads() -> Db {
    Db::with(
        "CREATE (a:Town {name: 'a', size: 1}), (b:Town {name: 'b', size: 2}), (c:Town {name: 'c', size: 3}),
                (d:Town:Port {name: 'd', size: 4}), (:Town {name: 'e'}),
                (a)-[:ROAD {km: 1}]->(b)-[:ROAD {km: 2}]->(c)-[:ROAD {km: 3}]->(d)-[:ROAD {km: 4}]->(a),
                (a)-[:LONG {km: 50}]->(d)",
    )
}

#[test]
fn shortest_paths() {
    roads().check(
        "MATCH p = shortestPath(({name: 'a'})-[*]->({name: 'd'})) RETURN length(p) => 1
         MATCH p = shortestPath(({name: 'a'})-[r:ROAD*]->({name: 'd'})) RETURN [x IN r | x.km] => [1, 2, 3]
         MATCH p = shortestPath(({name: 'd'})<-[:ROAD*]-({name: 'b'})) RETURN [n IN nodes(p) | n.name] => ['d', 'c', 'b']
         MATCH p = shortestPath(({name: 'a'})-[*]->({name: 'd'})) WHERE all(r IN relationships(p) WHERE r.km < 9) RETURN length(p) => 3
         MATCH p = shortestPath(({name: 'a'})-[*]->({name: 'd'})) WHERE any(n IN nodes(p) WHERE n.name = 'b') RETURN length(p) => 3
         MATCH p = shortestPath(({name: 'a'})-[:ROAD*..2]->({name: 'd'})) RETURN p =>
         MATCH (a {name: 'a'}), p = shortestPath((a)-[*]->(a)) RETURN length(p) => 2
         MATCH (a {name: 'a'}), p = shortestPath((a)-[*0..]->(a)) RETURN length(p) => 0
         MATCH p = allShortestPaths(({name: 'a'})-[*]-({name: 'c'})) RETURN count(*) => 3
         MATCH (a {name: 'a'}), (e {name: 'e'}) OPTIONAL MATCH p = shortestPath((a)-[*]-(e)) RETURN p => null
         MATCH (a {name: 'a'}), (c {name: 'c'}) RETURN length(shortestPath((a)-[*]->(c))), size(allShortestPaths((a)-[*]-(c))) => 2, 3",
    );
}

#[test]
fn subqueries() {
    roads().check(
        "MATCH (t:Port) RETURN COUNT { (t)--() }, EXISTS { (t)-[:LONG]->() } => 3, false
         MATCH (t {name: 'a'}) RETURN COLLECT { MATCH (t)-[r]->() RETURN r.km ORDER BY r.km DESC } => [50, 1]
         MATCH (t:Town) CALL { WITH t MATCH (t)-[r]->() RETURN r.km AS km ORDER BY km LIMIT 1 } RETURN sum(km), count(*) => 10, 4
         MATCH (t:Port) CALL (t) { MATCH (n:Town) WITH count(n) AS n RETURN n + t.size AS x } RETURN x => 9
         MATCH (t:Port) CALL { MATCH (t) RETURN count(t) AS everyone } RETURN everyone => 5
         UNWIND [1, 2] AS i CALL (*) { RETURN i AS x, 0 AS y UNION RETURN 0 AS y, 2 AS x } RETURN x, y => 1, 0; 2, 0; 2, 0
         UNWIND [1, 2, 3] AS i CALL { MATCH (t:Port) SET t.size = t.size + 1 RETURN t.size AS s } RETURN s => 5; 6; 7
         UNWIND [1, 2] AS i CALL (i) { UNWIND range(1, i) AS j CREATE (:New) } MATCH (n:New) RETURN count(*) => 6
         MATCH (n:Port) WITH count(*) AS ports WHERE EXISTS { MATCH (n:New) } RETURN ports => 1",
    );
}

#[test]
fn each_clause_finishes_before_the_next() {
    Db::with("CREATE (:A {i: 1}), (:A {i: 2})").check(
        "MATCH (a:A) CREATE (:A {i: a.i + 2}) WITH a MATCH (b:A) RETURN count(*) => 8
         MATCH (a:A), (b:A {i: 1}) SET b.hits = coalesce(b.hits, 0) + 1 RETURN DISTINCT b.hits => 4
         MATCH (a:A) SET a.seen = true RETURN 1 LIMIT 0 =>
         MATCH (a {seen: true}) RETURN count(*) => 4
         UNWIND [1, 2, 1] AS i MERGE (b:B {i: i}) ON MATCH SET b.again = true RETURN i, b.again => 1, true; 2, null; 1, true
         UNWIND [1, 2] AS i CREATE (:C {others: COUNT { (:D) }}) CREATE (:D) WITH 1 AS x MATCH (c:C) RETURN max(c.others) => 0
         MERGE (r:R {a: rand(), b: rand()}) RETURN r.a = r.b => false",
    );
}

#[test]
fn writes() {
    roads().check(
        "FOREACH (i IN [1, 2] | CREATE (n:F {i: i}) FOREACH (j IN range(1, i) | MERGE (n)-[:HAS]->(:G {j: j}))) =>
         MATCH (f:F)-->(g) RETURN f.i, g.j ORDER BY f.i, g.j => 1, 1; 2, 1; 2, 2
         CREATE (n {map: {list: [{a: 1}, null]}}) RETURN n.map.list[0].a => 1
         CREATE (a), ({node: a}) => !InvalidPropertyType
         MATCH (t:Port) DELETE t => !DeleteConnectedNode
         MATCH (t:Port)-[r]-() DELETE t DELETE r RETURN count(*) => 3
         MATCH (t:Port) RETURN t =>
         MATCH ({name: 'b'})-[r]->() DELETE r, endNode(r) RETURN type(r) => 'ROAD'
         MATCH (g:G) WITH collect(g) AS all DETACH DELETE all RETURN COUNT { (:G) } => 0
         MATCH (t {name: 'e'}) DELETE t SET t.x = 1 => !DeletedEntityAccess
         OPTIONAL MATCH (n:Missing) CREATE (n)-[:R]->() => !InvalidArgumentType
         MERGE ({x: 0.0 / 0.0}) => !MergeReadOwnWrites",
    );
}

#[test]
fn properties_by_computed_keys() {
    roads().check(
        "MATCH (t:Port) FOREACH (key IN ['x', 'y'] | SET t[key + 1] = key) REMOVE t['si' + 'ze'] RETURN properties(t) => {name: 'd', x1: 'x', y1: 'y'}
         MATCH (t)-[r:LONG]->() SET r[t.name] = 1 RETURN r.a => 1
         MATCH (t:Port) SET t[t.none] = 1 => !InvalidArgumentType",
    );
}

#[test]
fn a_deleted_element_matches_nothing() {
    let node = "MATCH (n {name: 'a'}) DETACH DELETE n WITH n MATCH";
    let rel = "MATCH ()-[r:LONG]->() DELETE r WITH r MATCH";
    roads().check(
        "MATCH (n:Port) UNWIND [1, 2] AS i CALL (n) { MATCH (n)-[*0]->() DETACH DELETE n RETURN 1 AS one } RETURN i => 1",
    );
    for (start, pattern) in [
        (node, "(n {size: 1})-->()"),
        (node, "(n)-[*0..]->()"),
        (node, "({size: 2})-[*0..]-(n)"),
        (node, "shortestPath((n)-[*0..]->(n))"),
        (rel, "(:Town)-[r {km: 50}]->()"),
    ] {
        for passes in [Passes::ALL, Passes::NONE] {
            let text = format!("{start} {pattern} RETURN 1");
            let found = roads().run_with(&text, passes, &Context::default());
            assert_eq!(found.map(|found| found.rows.len()), Ok(0), "{text}");
        }
    }
}

#[test]
fn scans_of_a_property_that_some_nodes_lack() {
    Db::with(
        "UNWIND range(0, 5999) AS i
         CREATE ({i: [null, 2, null, 'a', -9223372036854775807, -9223372036854775808][i % 6],
                  f: [null, 0.5, -0.0, -5e-324, 1, null][i % 6], early: CASE WHEN i < 3 THEN 1 END})",
    )
    .check(
        "MATCH (n) RETURN n.i, count(*) ORDER BY n.i => 'a', 1000; -9223372036854775808, 1000; -9223372036854775807, 1000; 2, 1000; null, 2000
         MATCH (n) RETURN count(n.f), count(DISTINCT n.f), sum(n.f), sum(n.early) => 4000, 4, 1500.0, 3
         MATCH (n) WHERE n.i < 0 RETURN count(*) => 2000
         MATCH (n) WHERE NOT n.i < 0 RETURN count(*) => 1000
         MATCH (n) WHERE n.i > 0 OR n.f < 0 RETURN count(*) => 2000
         MATCH (n) RETURN n.f > 0 AS positive, count(*) ORDER BY positive => false, 2000; true, 2000; null, 2000",
    );
}

#[test]
fn sorting() {
    roads().check(
        "UNWIND [1, 2, 2] AS a RETURN DISTINCT a + a ORDER BY a + a + 1 DESC => 4; 2
         UNWIND [1, 2, 2] AS a RETURN 9 - a, 9 - a - a, count(*) ORDER BY 9 - a - a - 1 => 7, 5, 2; 8, 7, 1
         UNWIND [1, 2, 3] AS a WITH DISTINCT a > 1 AND a < 3 AS b WHERE a > 1 AND a < 3 AND true RETURN b => true
         UNWIND [1, 2] AS a RETURN DISTINCT a + a ORDER BY [a IN [0] | a + a + 1] DESC => 2; 4
         MATCH (t:Town) ORDER BY t.name DESC SKIP 1 LIMIT 2 RETURN t.name => 'd'; 'c'
         UNWIND [3, 1, 2] AS a WITH a WHERE a > 1 ORDER BY a LIMIT 1 RETURN a => 2
         UNWIND [1, 2, 4] AS a RETURN a % 2, -sum(a) ORDER BY sum(a) => 1, -1; 0, -6
         UNWIND [1, 2, 4] AS a WITH a % 2 AS k, size(collect(a)) AS n WHERE 4 IN collect(a) RETURN k => 0
         RETURN 1 LIMIT 1 SKIP 1 => !UnexpectedSyntax",
    );
}

#[test]
fn reductions_that_grow() {
    Db::default().check(
        "WITH [0] AS start RETURN reduce(a = start, x IN [1, [2, 3]] | a + x), start => [0, 1, 2, 3], [0]
         RETURN reduce(a = [], x IN [1, 2] | a + x + size(a)), reduce(a = [], x IN [1, 2] | a + [a]) => [1, 0, 2, 2], [[], [[]]]
         RETURN reduce(a = [], x IN [1, 2, 1] | CASE WHEN x IN a THEN a ELSE a || [x] END) => [1, 2]
         RETURN reduce(a = [], x IN [1, null, 2] | a + x), reduce(a = '', x IN ['a', null] | a + x) => null, null
         RETURN reduce(a = 'a', x IN ['b', [1], 'c'] | a + x), reduce(a = 'a', x IN [1, 2] | a + x + a) => ['ab', 1, 'c'], 'a1a2a1a'
         RETURN reduce(a = '', x IN [1, 0, 2, 3] | CASE x WHEN 0 THEN 'new' WHEN 3 THEN a ELSE a + x END) => 'new2'
         RETURN reduce(a = '', x IN [1, 2] | CASE WHEN a = '' THEN a + x ELSE a + ',' + x END) => '1,2'
         RETURN reduce(a = [], x IN [1] | a || x) => !InvalidArgumentType
         RETURN reduce(a = '', x IN [1] | a || x) => !InvalidArgumentType",
    );
}

#[test]
fn writes_are_counted() {
    let stats = roads().run("MATCH (t:Port) SET t = {size: 9, new: 1}, t:A:Port REMOVE t:Town, t.none DETACH DELETE t").stats;
    assert_eq!((stats.properties_set, stats.labels_added, stats.labels_removed), (3, 1, 1));
    assert_eq!((stats.nodes_deleted, stats.relationships_deleted), (1, 3));
}

#[test]
fn patterns() {
    roads().check(
        "MATCH (t:Town&!Port WHERE t.size > 2)-[r:!LONG WHERE r.km > 2]->(:Port|Missing) RETURN t.name => 'c'
         MATCH ({name: 'a'})-[:!LONG*2]->(t) RETURN t.name => 'c'
         MATCH (t {size: u.size - 1})-[:ROAD]->(u:Port) RETURN t.name => 'c'
         MATCH p = (:Port)<-[:ROAD]-()<-[r:ROAD*2]-() RETURN length(p), r[0].km, r[-1].km, r[2], nodes(p)[3].name => 3, 2, 1, null, 'a'
         MATCH (t:Port) WITH id(t) AS i, elementId(t) AS e MATCH (a), (b) WHERE id(a) = i AND elementId(b) = e RETURN a = b => true
         MATCH ()-[r:LONG]->() WITH id(r) AS i MATCH (a)-[r]-() WHERE id(r) = i RETURN a.name ORDER BY a.name => 'a'; 'd'
         MATCH (t)-[:LONG]->() WHERE 8 / (t.size - 2) < 0 RETURN t.name => 'a'
         MATCH (t)-[:ROAD]->() WHERE 8 / (t.size - 2) < 0 RETURN t.name => !DivisionByZero
         MATCH (t:Town) WHERE t.size = 2 OR 8 / (t.size - 2) > 4 RETURN count(*) => 2",
    );
}

#[test]
fn expressions() {
    roads().check(
        r"MATCH (t:Port) WITH t, 1 AS one RETURN t {.name, .none, one, twice: t.size * 2}, t {.*, size: 0} => {name: 'd', none: null, one: 1, twice: 8}, {name: 'd', size: 0}
          RETURN reduce(s = '', x IN [1, 2.5, true] | s + x), [1] || [2], 'a' || 'b' => '12.5true', [1, 2], 'ab'
          RETURN 'Abc' =~ '(?i)a.*', 'abc' =~ 'b', 'ab' =~ 'a|ab', 1 =~ 'a' => true, false, true, null
          RETURN 'a' =~ 'a)|(b' => !InvalidArgumentValue
          RETURN timestamp() > 1600000000000, timestamp() = timestamp(), size(randomUUID()) => true, true, 36
          RETURN 9223372036854775807 + 1 => !IntegerOverflow
          RETURN -9223372036854775808 / -1 => !IntegerOverflow
          RETURN abs(-9223372036854775808) => !IntegerOverflow
          RETURN -9223372036854775808 % -1, -7 / 2, -7 % 2, 1 / 0.0 => 0, -3, -1, Infinity
          RETURN [1, 2][-9223372036854775808], [1, 2][-9223372036854775808..9223372036854775807] => null, [1, 2]
          RETURN range(9223372036854775806, 9223372036854775807), range(0, 1, -9223372036854775808) => [9223372036854775806, 9223372036854775807], []
          UNWIND [9223372036854775807, 1, -2] AS i RETURN sum(i) => 9223372036854775806
          UNWIND [1, 2, 4, 9] AS i RETURN stDevP(i) ^ 2 - 9.5 < 1e-9, percentileCont(i, 0.5), percentileDisc(i, 0.5) => true, 3.0, 2
          RETURN round(2.5), round(-2.5), round(1.005, 2), round(2.5, 0, 'HALF_EVEN'), round(1234, -2), round(0.1, 400) => 3.0, -2.0, 1.01, 2.0, 1200.0, 0.1
          RETURN left('añb', 2), right('añb', 9), substring('añb', 1, 1), trim('xax', 'x'), replace('aba', 'a', '') => 'añ', 'añb', 'ñ', 'a', 'b'
          RETURN split('a,b;c', [',', ';']), split('ab', ''), split('', ',') => ['a', 'b', 'c'], ['a', 'b'], ['']
          RETURN left('a', -1) => !NumberOutOfRange
          RETURN toInteger('1e3'), toInteger(1e30), toFloat('inf'), toIntegerList(['1', 'x', []]), toStringOrNull([]) => 1000, null, null, [1, null, null], null
          RETURN nullIf(1, 1.0), valueType([1, 'a']), isEmpty({}), sign(-0.5) => null, 'LIST<INTEGER NOT NULL | STRING NOT NULL> NOT NULL', true, -1
          RETURN date('2020-01-01') => !Unsupported",
    );
}

#[test]
fn indexes_and_constraints() {
    roads().check(
        "CREATE INDEX sizes FOR (t:Town) ON (t.size) =>
         CREATE INDEX other FOR (t:Town) ON (t.size) => !InvalidSchemaChange
         CREATE INDEX IF NOT EXISTS FOR (t:Town) ON (t.size) =>
         CREATE CONSTRAINT names FOR (t:Town) REQUIRE t.name IS UNIQUE =>
         SHOW INDEXES => 'names', 'UNIQUENESS', ['Town'], ['name']; 'sizes', 'LOOKUP', ['Town'], ['size']
         CALL db.constraints() YIELD name => 'names'
         CREATE (:Town {name: 'a'}) => !NotUnique
         DROP INDEX names => !InvalidSchemaChange
         DROP CONSTRAINT names =>
         DROP CONSTRAINT names IF EXISTS =>
         CREATE (:Town {name: 'a'}) =>
         CREATE CONSTRAINT FOR (t:Town) REQUIRE t.name IS UNIQUE => !NotUnique
         SHOW CONSTRAINTS =>",
    );
}

#[test]
fn procedures() {
    roads().check(
        "CALL db.labels() => 'Port'; 'Town'
         CALL db.relationshipTypes() YIELD relationshipType AS t WHERE t <> 'LONG' RETURN t => 'ROAD'
         CALL db.propertyKeys() YIELD propertyKey RETURN collect(propertyKey) => ['km', 'name', 'size']
         CALL db.labels() YIELD name => !UndefinedVariable
         CALL db.labels(1) => !InvalidNumberOfArguments
         CALL db.nothing() => !ProcedureNotFound
         MATCH (t:Port) DETACH DELETE t =>
         CALL db.labels() => 'Town'
         CALL db.relationshipTypes() => 'ROAD'",
    );
}
