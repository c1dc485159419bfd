//! Vertices, edges and neighbourhoods.

use cypherflow::{
    Engine, Json, NodeId, Value,
    lantern::{Degree, Edge, Illumination, Lantern, MAX_NEIGHBOURHOOD, Scalar, Timestamp, Vertex},
};
use serde_json::json;

use crate::support::{Dial, assert_mentions, calculator, query, run, sum};

fn start() -> (Engine, Lantern, Dial) {
    let dial = Dial::default();
    let engine = dial.builder().build().unwrap();
    (engine.clone(), engine.lantern(), dial)
}

fn after(engine: &Engine, seconds: i64) -> Timestamp {
    Timestamp::new(engine.now() / 1000 + seconds, 0).unwrap()
}

async fn value(lantern: &Lantern, key: &str) -> Option<Scalar> {
    lantern.vertex(key).await.unwrap()?.value
}

fn pairs(found: &Illumination) -> String {
    let pair = |edge: &Edge| format!("{}{}={}", edge.tail, edge.head, edge.weight);
    Vec::from_iter(found.edges.iter().map(pair)).join(" ")
}

#[tokio::test]
async fn two_steps_are_rendered_as_the_client_does() {
    let (_, lantern, _) = start();
    let vertices = vec![Vertex::new("a", "test"), Vertex::new("b", 42), Vertex::new("c", 2.5)];
    let edges = [("a", "b"), ("b", "c"), ("c", "d"), ("b", "e")];
    lantern.put(vertices, edges.map(|(a, b)| Edge::new(a, b, 0.1)).into()).await.unwrap();

    let rendered = lantern.illuminate("a", 2, 0).await.unwrap().render();
    let expected = json!({
        "vertices": {"a": "test", "b": 42, "c": 2.5, "e": null},
        "edges": {"a": {"b": 0.1}, "b": {"c": 0.1, "e": 0.1}},
        "stats": {"vertex": {
            "a": {"degree": {"out": 1}},
            "b": {"degree": {"in": 1, "out": 2}},
            "c": {"degree": {"in": 1, "out": 1}},
            "e": {"degree": {"in": 1}},
        }},
    });
    assert_eq!(serde_json::to_value(Json(&rendered)).unwrap(), expected);
    let alone = lantern.illuminate("b", 0, 0).await.unwrap();
    assert_eq!(alone.vertices, [(Vertex::new("b", 42), Degree { incoming: 1, outgoing: 2 })]);
    assert_eq!(alone.edges, []);
    assert_eq!(lantern.illuminate("z", 2, 0).await.unwrap(), Illumination::default());
}

#[tokio::test]
async fn each_value_comes_back_in_its_variant_after_a_restart() {
    let time = |text: &str| Scalar::Timestamp(text.parse().unwrap());
    let values = [
        Scalar::Float64(1.0),
        Scalar::Float32(0.1),
        Scalar::Float32(f32::INFINITY),
        Scalar::Int32(i32::MIN),
        Scalar::Int64(1),
        Scalar::Uint32(u32::MAX),
        Scalar::Uint64(1),
        Scalar::Uint64(u64::MAX),
        Scalar::Bool(false),
        "".into(),
        "2030-01-01T00:00:00Z".into(),
        Scalar::Bytes(vec![]),
        Scalar::Bytes(vec![0, 255]),
        time("0001-01-01T00:00:00Z"),
        time("9999-12-31T23:59:59.999999999Z"),
        Scalar::Nil(true),
        Scalar::Nil(false),
    ];
    let expiration = Some("9999-12-31T23:59:59.123456789Z".parse().unwrap());
    let vertex =
        |(key, value): (usize, _)| Vertex { key: "k".repeat(key).into(), value, expiration };
    let all = Vec::from_iter(values.map(Some).into_iter().chain([None]).enumerate().map(vertex));

    let folder = tempfile::tempdir().unwrap();
    let open = || Engine::builder().data_folder(folder.path()).build().unwrap();
    let engine = open();
    engine.lantern().put_vertices(all.clone()).await.unwrap();
    engine.close();
    let lantern = open().lantern();
    for vertex in all {
        assert_eq!(lantern.vertex(vertex.key.clone()).await.unwrap(), Some(vertex));
    }
}

#[tokio::test]
async fn what_cypher_writes_is_never_hidden_by_the_old_variant() {
    let (engine, lantern, _) = start();
    let cases: [(Scalar, &str, Scalar); 9] = [
        (1u32.into(), "2", 2u32.into()),
        (1u32.into(), "-2", (-2).into()),
        (1.into(), "5000000000", 5_000_000_000i64.into()),
        (1f32.into(), "0.1", 0.1.into()),
        (u64::MAX.into(), "'7'", "7".into()),
        (vec![1u8].into(), "'test'", "test".into()),
        (after(&engine, 0).into(), "'soon'", "soon".into()),
        (Scalar::Nil(false), "[1, 'a']", r#"[1,"a"]"#.into()),
        (1i64.into(), "null", Scalar::Nil(true)),
    ];
    for (put, set, expected) in cases {
        lantern.put_vertices([Vertex::new("a", put)]).await.unwrap();
        query(&engine, &format!("MATCH (v:Vertex {{key: 'a'}}) SET v.value = {set}"));
        assert_eq!(value(&lantern, "a").await, Some(expected), "{set}");
    }

    let exact = Timestamp::new(after(&engine, 5).seconds(), 7).unwrap();
    lantern.put_vertices([Vertex::new("a", 1).until(exact)]).await.unwrap();
    query(&engine, "MATCH (v:Vertex) SET v.expiresAt = v.expiresAt + 60000, v.colour = 'red'");
    assert_eq!(lantern.vertex("a").await.unwrap().unwrap().expiration, Some(after(&engine, 65)));
    lantern.put_vertices([Vertex::new("a", 2)]).await.unwrap();
    let is_kept = "MATCH (v:Vertex) RETURN properties(v) = {key: 'a', value: 2, colour: 'red'}";
    assert!(engine.query(is_kept).await.unwrap().value::<bool>().unwrap());
}

#[tokio::test]
async fn a_vertex_is_alive_through_its_second_and_takes_its_edges_with_it() {
    let (engine, lantern, dial) = start();
    let vertices = vec![Vertex::new("a", 1), Vertex::new("b", 2).until(after(&engine, 2))];
    lantern.put(vertices, vec![Edge::new("a", "b", 5.0), Edge::new("a", "c", 1.0)]).await.unwrap();
    dial.advance(2);
    assert_eq!(pairs(&lantern.illuminate("a", 1, 1).await.unwrap()), "ab=5");
    dial.advance(1);
    assert_eq!(lantern.vertex("b").await.unwrap(), None);
    lantern.put_vertices([Vertex::new("b", 3)]).await.unwrap();
    let found = lantern.illuminate("a", 1, 1).await.unwrap();
    assert_eq!((&*pairs(&found), found.vertices[0].1.outgoing), ("ac=1", 1));

    lantern.put_vertices([Vertex::new("a", 1).until(after(&engine, -1))]).await.unwrap();
    assert_eq!(lantern.vertex("a").await.unwrap(), None);
}

#[tokio::test]
async fn contributions_expire_one_by_one_and_implicit_vertices_with_the_last() {
    let (engine, lantern, dial) = start();
    let (soon, later) = (after(&engine, 1), after(&engine, 3));
    let edge = |weight, until| Edge::new("a", "b", weight).until(until);
    for contribution in [edge(1.0, soon), edge(2.0, later), edge(4.0, soon)] {
        lantern.put_edges([contribution]).await.unwrap();
    }
    let found = lantern.illuminate("a", 1, 0).await.unwrap();
    assert_eq!(found.edges, [edge(7.0, soon)]);
    let implicit = Vertex::new("b", Scalar::Nil(true)).until(later);
    assert_eq!(found.vertices[1], (implicit, Degree { incoming: 1, outgoing: 0 }));

    dial.advance(3);
    assert_eq!(lantern.illuminate("a", 1, 0).await.unwrap().edges, [edge(2.0, later)]);
    // One that has been put is no longer implicit, so an edge does not prolong it.
    lantern.put_vertices([Vertex::new("a", 1).until(later)]).await.unwrap();
    lantern.put_edges([Edge::new("a", "c", 1.0)]).await.unwrap();
    dial.advance(1);
    assert_eq!((value(&lantern, "a").await, value(&lantern, "b").await), (None, None));
    assert_eq!(value(&lantern, "c").await, Some(Scalar::Nil(true)));
}

#[tokio::test]
async fn top_k_cuts_each_vertex_but_not_its_degree() {
    let (engine, lantern, _) = start();
    let edges =
        [("a", "b", -1.0), ("a", "c", 3.0), ("a", "a", 0.0), ("c", "d", 1.0), ("d", "a", 1.0)];
    lantern.put_edges(edges.map(|(a, b, weight)| Edge::new(a, b, weight))).await.unwrap();
    let found = lantern.illuminate("a", 2, 2).await.unwrap();
    assert_eq!(pairs(&found), "ac=3 aa=0 cd=1");
    assert_eq!(found.vertices[0].1, Degree { incoming: 2, outgoing: 3 });
    assert_eq!(lantern.illuminate("a", u32::MAX, 0).await.unwrap().edges.len(), 5);

    query(
        &engine,
        "MATCH (a:Vertex {key: 'a'}), (b:Vertex {key: 'b'})
         CREATE (a)-[:LINK {weight: 9}]->(b), (a)-[:LINK {weight: 99}]->(:Other), (a)-[:ELSE]->(b)",
    );
    let found = lantern.illuminate("a", 1, 1).await.unwrap();
    assert_eq!((&*pairs(&found), found.vertices[0].1.outgoing), ("ab=8", 3));
}

#[tokio::test]
async fn a_put_is_all_or_nothing() {
    let (engine, lantern, _) = start();
    query(&engine, "CREATE CONSTRAINT FOR (v:Vertex) REQUIRE v.value IS UNIQUE");
    for size in [2, 200] {
        let vertices = (0..size).map(|n| Vertex::new(n.to_string(), n % (size - 1)));
        lantern.put(vertices.collect(), vec![Edge::new("a", "b", 1.0)]).await.unwrap_err();
    }
    let edges = vec![Edge::new("a", "b", 1.0), Edge::new("a", "b", f32::NAN)];
    let refusal = lantern.put(vec![Vertex::new("a", 1)], edges).await.unwrap_err();
    assert_mentions(&refusal.to_string(), &["edges[1]", "finite"]);
    assert_eq!(lantern.census().facts, 0);
}

#[tokio::test]
async fn a_hub_is_whole_and_a_neighbourhood_past_the_limit_is_refused() {
    let (engine, lantern, _) = start();
    let spokes = (0..5000).map(|n| Edge::new("hub", n.to_string(), n as f32));
    lantern.put_edges(spokes).await.unwrap();
    assert_eq!(lantern.illuminate("hub", 1, 0).await.unwrap().edges.len(), 5000);
    let found = lantern.illuminate("hub", 1, 1).await.unwrap();
    assert_eq!((&*pairs(&found), found.vertices[0].1.outgoing), ("hub4999=4999", 5000));

    let [hub, spoke] =
        [lantern.node("hub").await, lantern.node("0").await].map(|it| it.unwrap().unwrap());
    let ends = cypherflow::graph::Ends { from: hub, rel_type: "MORE".into(), to: spoke };
    let add = |facts: &mut dyn cypherflow::graph::GraphWrite| {
        (0..MAX_NEIGHBOURHOOD).try_for_each(|_| facts.create_rel(ends, ().into()).map(drop))?;
        Ok::<_, cypherflow::Error>(())
    };
    engine.edit_facts(add).unwrap();
    let refusal = engine.illuminate(hub, 1, 0).await.unwrap_err();
    assert_mentions(&refusal.to_string(), &["1000000", "top_k"]);
}

#[tokio::test]
async fn a_result_has_a_neighbourhood_in_both_directions() {
    let (engine, _) = calculator();
    run(&engine, sum(2, 3)).await;
    run(&engine, sum(5, 4)).await;
    let rows = engine.query("MATCH (n:Number {value: 5}) RETURN n").await.unwrap();
    let Value::Node(five) = &rows.values()[0][0] else { panic!("{rows:?}") };

    for (step, expected, relationships) in [(1, &[2, 3, 5, 9][..], 3), (9, &[2, 3, 4, 5, 9], 4)] {
        let found = engine.illuminate(five.id, step, 0).await.unwrap();
        let values = found.nodes.iter().map(|(node, _)| node.record.properties.named("value"));
        let mut values = Vec::from_iter(values.filter_map(|it| it?.as_i64()));
        values.sort_unstable();
        assert_eq!((&*values, found.relationships.len()), (expected, relationships));
        assert_eq!(found.nodes[0].1, Degree { incoming: 2, outgoing: 1 });
    }
    assert_eq!(engine.illuminate(NodeId(u64::MAX), 1, 0).await.unwrap().nodes, []);
}
