"""Transactions on facts."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from neo4j import Query
from neo4j.exceptions import ClientError

COUNT = "MATCH (i:item) RETURN count(i)"


def count(driver):
    return driver.execute_query(COUNT, database_="experience").records[0][0]


def test_writes_are_private_until_the_commit_and_survive_a_kill(serve):
    with serve() as server, server.driver() as driver, driver.session(database="experience") as it:
        for end, expected in [("rollback", 0), ("commit", 2)]:
            tx = it.begin_transaction()
            tx.run("CREATE (:item)")
            tx.run("CREATE (:item)")
            assert (tx.run(COUNT).value(), count(driver)) == ([2], 0)
            getattr(tx, end)()
            assert count(driver) == expected
    with serve() as server, server.driver() as driver:
        assert count(driver) == 2


def test_a_managed_transaction_that_fails_is_undone(driver, facts):
    def work(tx, text):
        tx.run("CREATE (:item)")
        return 1 / tx.run(text).single()[0]

    with pytest.raises(ZeroDivisionError):
        facts.execute_write(work, "RETURN 0")
    with pytest.raises(ClientError):
        facts.execute_write(work, "RETURN nothing")
    assert count(driver) == 0
    facts.execute_write(work, "RETURN 1")
    assert count(driver) == 1


def test_concurrent_increments_are_all_kept(driver, facts):
    def in_two_statements(tx):
        seen = tx.run("MERGE (c:counter) RETURN coalesce(c.n, 0)").single()[0]
        tx.run("MATCH (c:counter) SET c.n = $n", n=seen + 1)

    def bump(_):
        with driver.session(database="experience") as session:
            session.execute_write(in_two_statements)
            session.run("MATCH (c:counter) SET c.n = c.n + 1").consume()

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(bump, range(100)))
    assert facts.run("MATCH (c:counter) RETURN c.n").value() == [200]


def test_a_read_that_another_writer_outdates_is_retried(driver, facts):
    def add_one(tx):
        seen.append(tx.run("MATCH (c:counter) RETURN c.n").single()[0])
        if len(seen) == 1:
            driver.execute_query("MATCH (c:counter) SET c.n = 10", database_="experience")
        tx.run("MATCH (c:counter) SET c.n = $n", n=seen[-1] + 1)

    seen = []
    facts.run("CREATE (:counter {n: 0})").consume()
    facts.execute_write(add_one)
    assert (seen, facts.run("MATCH (c:counter) RETURN c.n").value()) == ([0, 10], [11])


def test_a_result_is_read_while_its_transaction_writes(driver):
    with driver.session(database="experience", fetch_size=3) as it, it.begin_transaction() as tx:
        for [n] in tx.run("UNWIND range(1, 10) AS n RETURN n"):
            tx.run("CREATE (:item {n: $n})", n=n)
    assert count(driver) == 10


def test_read_mode_refuses_writes(driver, facts):
    with pytest.raises(ClientError) as caught:
        facts.execute_read(lambda tx: tx.run("CREATE (:item)").consume())
    assert (caught.value.code, count(driver)) == ("Neo.ClientError.Statement.AccessMode", 0)


def test_a_timeout_stops_a_statement(driver, facts):
    endless = "UNWIND range(1, 100000) AS a UNWIND range(1, 100000) AS b WITH a WHERE a + b < 0"
    for text in [f"{endless} RETURN a", f"CREATE (:item) WITH 1 AS one {endless} RETURN a"]:
        with pytest.raises(ClientError, match="TimedOutClientConfiguration"):
            facts.run(Query(text, timeout=0.05)).value()
    assert count(driver) == 0


def test_a_timeout_rolls_an_idle_transaction_back(driver, facts):
    with (
        pytest.raises(ClientError, match="TimedOutClientConfiguration"),
        facts.begin_transaction(timeout=0.3) as tx,
    ):
        tx.run("CREATE (:item)")
        driver.execute_query("CREATE (:other)", database_="experience")  # waits for its turn
    assert count(driver) == 0
