"""Values, pages and errors."""

import datetime
import itertools
import math

import pytest
from neo4j.exceptions import ClientError
from neo4j.spatial import CartesianPoint


def test_values_come_back_as_they_went(facts):
    edges = [sign * 2**bits + by for sign in (1, -1) for bits in (4, 7, 15, 31) for by in (-1, 0)]
    values = [None, True, False, 0, 1.0, -0.0, math.inf, math.nan, "é\0🙂", 2**63 - 1, -(2**63)]
    for size in (0, 15, 16, 255, 256, 65535, 65536):
        values += ["x" * size, [1] * size, {f"{key:05}": key for key in range(size)}]
    for value in [*values, *edges, {"a": [{"b": None}]}]:
        assert repr(facts.run("RETURN $it", it=value).value()) == repr([value])


def test_nodes_relationships_and_paths(facts):
    facts.run("CREATE (a:x:y {n: 1})-[:OUT {w: 2}]->(b:x {n: 2}), (a)-[:BACK]->(b)").consume()
    a, r, path, element_id = facts.run(
        "MATCH p = (a:y)-[r:OUT]->()<-[:BACK]-(a) RETURN a, r, p, elementId(a)"
    ).single()
    assert (a.labels, dict(a), a.element_id) == ({"x", "y"}, {"n": 1}, element_id)
    assert (r.type, dict(r), r.start_node) == ("OUT", {"w": 2}, a)
    assert [node["n"] for node in path.nodes] == [1, 2, 1]
    assert [(it.type, it.start_node["n"]) for it in path] == [("OUT", 1), ("BACK", 1)]


def test_unsupported_parameters_are_named(facts):
    for value, kind in [
        (datetime.date(2020, 1, 1), "temporal values"),
        ([datetime.datetime.now(datetime.UTC)], "temporal values"),
        (datetime.timedelta(1), "temporal values"),
        (b"raw", "byte arrays"),
        (CartesianPoint((1, 2)), "points"),
    ]:
        with pytest.raises(ClientError, match=f"`odd`: {kind} are not supported"):
            facts.run("RETURN $odd", odd=value)


def test_errors_have_the_codes_of_neo4j(facts):
    facts.run("CREATE CONSTRAINT FOR (u:user) REQUIRE u.key IS UNIQUE").consume()
    for text, code in [
        ("RETRUN 1", "Statement.SyntaxError"),
        ("RETURN $missing", "Statement.ParameterMissing"),
        ("UNWIND [1, 0] AS n RETURN 1 / n", "Statement.ArithmeticError"),
        ("CALL no.such()", "Procedure.ProcedureNotFound"),
        ("CREATE (:user {key: 1}), (:user {key: 1})", "Schema.ConstraintValidationFailed"),
        ("CREATE (:Number)", "Statement.SemanticError"),
    ]:
        with pytest.raises(ClientError) as caught:
            facts.run(text).value()
        assert caught.value.code == f"Neo.ClientError.{code}"


def test_summaries_have_counters_and_plans(facts):
    summary = facts.run("CREATE (:a {x: 1})-[:r]->(:b)").consume()
    counters = summary.counters
    assert (counters.nodes_created, counters.relationships_created) == (2, 1)
    assert (counters.contains_updates, summary.query_type) == (True, "w")
    plan = facts.run("EXPLAIN MATCH (n:a)-->(m) RETURN m").consume().plan
    assert "Expand" in plan["args"]["string-representation"]


@pytest.mark.parametrize("database", ["neo4j", "experience"])
@pytest.mark.parametrize("fetch_size", [7, 1000, -1])
def test_every_row_arrives_whatever_the_page(driver, database, fetch_size):
    with driver.session(database=database, fetch_size=fetch_size) as session:
        assert session.run("UNWIND range(1, 7000) AS n RETURN n").value() == list(range(1, 7001))


def test_a_result_too_large_for_any_memory_streams(facts):
    result = facts.run("UNWIND range(1, 100000) AS a UNWIND range(1, 100000) AS b RETURN b")
    assert [record[0] for record in itertools.islice(result, 2500)] == list(range(1, 2501))
    result.consume()
    assert facts.run("RETURN 1").value() == [1]
