"""Tokens, TLS and routing."""

import pytest
from neo4j import TrustCustomCAs, bearer_auth
from neo4j.exceptions import AuthError, DriverError

TOKEN = "a-token-for-this-test"


def test_routing_leads_back_to_the_server(server):
    with server.driver("neo4j") as driver:
        assert "Cypherflow" in driver.get_server_info().agent
        for database in (None, "experience", "submissions"):
            for routing in "rw":
                result = driver.execute_query("RETURN 1", database_=database, routing_=routing)
                assert result.records[0][0] == 1
                assert result.summary.database == (database or "calculator")


def test_the_token_guards_bolt(serve):
    with serve(CYPHERFLOW_TOKEN=TOKEN) as server:
        for auth in (None, ("neo4j", "guess"), (TOKEN, "")):
            with server.driver(auth=auth) as driver, pytest.raises(AuthError):
                driver.verify_connectivity()
        with server.driver(auth=("anyone", TOKEN)) as driver:
            assert driver.execute_query("RETURN 1").records[0][0] == 1
            # These log in again on the open connection.
            assert driver.verify_authentication(bearer_auth(TOKEN))
            assert not driver.verify_authentication(bearer_auth("guess"))


def test_tls(serve, certified):
    trust = TrustCustomCAs(str(certified))
    with serve("--tls-cert", "cert.pem", "--tls-key", "key.pem") as server:
        for scheme in ("bolt", "neo4j"):
            with server.driver(scheme, encrypted=True, trusted_certificates=trust) as driver:
                large = "x" * 500_000
                assert driver.execute_query("RETURN $it", it=large).records[0][0] == large
        with server.driver() as driver, pytest.raises(DriverError):
            driver.verify_connectivity()
