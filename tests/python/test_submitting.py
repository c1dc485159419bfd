"""The default database."""

import asyncio
import re
import urllib.request

import pytest
from neo4j import AsyncGraphDatabase, Query
from neo4j.exceptions import ClientError

from conftest import ROOT

SUM = """MATCH (:Number {value: $a})-[:AUGEND]->(s:Number)<-[:ADDEND]-(:Number {value: $b})
         RETURN s.value"""
ENDLESS = """UNWIND range(1, 100000) AS a UNWIND range(1, 100000) AS b
             WITH a WHERE a + b < 0 CREATE (:Number {value: a})"""


def test_a_match_is_computed_then_cached_under_every_name(driver):
    for database, computed in [(None, 3), (None, 0), ("neo4j", 0), ("calculator", 0)]:
        records, summary, keys = driver.execute_query(SUM, a=2, b=4, database_=database)
        assert (keys, [list(record) for record in records]) == (["s.value"], [[6]])
        counts = summary.metadata["counts"]
        assert (counts["Computed"], counts["Cached"]) == (computed, 3 - computed)
    history = "MATCH (s:Submission {id: $id}) RETURN s.status"
    found = driver.execute_query(
        history, id=summary.metadata["submission"], database_="submissions"
    )
    assert found.records[0][0] == "Succeeded"


def test_other_reads_are_answered_with_a_notification(driver):
    with driver.session() as session:
        assert session.execute_read(lambda tx: tx.run(SUM, a=2, b=4).value()) == [6]
        result = session.run("MATCH (n:Number) RETURN n.value ORDER BY n.value")
        assert result.value() == [2, 4, 6]
        [status] = [it for it in result.consume().gql_status_objects if it.is_notification]
        assert status.raw_severity == "INFORMATION"
        assert status.status_description


def test_experience_never_computes(facts):
    assert facts.run(SUM, a=2, b=4).value() == []


def test_a_failed_submission_is_an_error_with_its_cause(driver):
    division = SUM.replace("AUGEND", "DIVIDEND").replace("ADDEND", "DIVISOR")
    with pytest.raises(ClientError, match=r"(?s)Division.*zero") as caught:
        driver.execute_query(division, a=1, b=0)
    assert caught.value.code == "Neo.ClientError.Submission.Failed"
    assert driver.execute_query(division, a=6, b=3).records[0][0] == 2


def test_an_unknown_database_is_refused_with_the_known_ones(driver):
    with pytest.raises(ClientError, match=r"calculator.*experience") as caught:
        driver.execute_query("RETURN 1", database_="movies")
    assert caught.value.code == "Neo.ClientError.Database.DatabaseNotFound"


def test_a_timeout_ends_a_submission(driver):
    with driver.session() as session, pytest.raises(ClientError, match="TimedOut"):
        session.run(Query(ENDLESS, timeout=0.05))


def test_cancelling_the_caller_cancels_its_submission(server):
    async def until(driver, status):
        history = "MATCH (s:Submission {status: $status}) RETURN s"
        while not (await driver.execute_query(history, status=status, database_="submissions"))[0]:
            await asyncio.sleep(0.01)

    async def main():
        async with asyncio.timeout(60), AsyncGraphDatabase.driver(f"bolt://{server.bolt}") as it:
            caller = asyncio.create_task(it.execute_query(ENDLESS))
            await until(it, "Running")
            caller.cancel()
            await until(it, "Cancelled")

    asyncio.run(main())


def test_statements_are_counted(server, driver):
    driver.execute_query(SUM, a=2, b=4)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://{server.http}/metrics") as response:
        metrics = response.read().decode()
    assert '_count{protocol="Bolt",operation="submit",result="ok"} 1\n' in metrics


def test_the_example_of_the_manual(server, capsys):
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/bolt.md").read_text(), re.DOTALL)
    exec(example.replace("localhost:7687", server.bolt), {})
    assert "'Computed': 3" in capsys.readouterr().out
