"""The LanternDB protocol, with a grpcio client that is generated from the shipped .proto."""

import importlib
import json
import sys
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib.resources import files
from itertools import count

import grpc
import pytest
from google.protobuf.json_format import MessageToDict, Parse, ParseDict
from grpc_tools import protoc

from conftest import ROOT

T = "2999-01-01T00:00:00Z"
OK = {"status": "STATUS_OK"}
DIRECT = [("grpc.enable_http_proxy", 0)]


@pytest.fixture(scope="session")
def generated(tmp_path_factory):
    out = str(tmp_path_factory.mktemp("generated"))
    folders = [ROOT / "crates/cypherflow-server/proto", files("grpc_tools") / "_proto"]
    flags = [*(f"-I{it}" for it in folders), f"--python_out={out}", f"--grpc_python_out={out}"]
    assert protoc.main(["protoc", *flags, "lantern.proto"]) == 0
    sys.path.append(out)
    return importlib.import_module("lantern_pb2"), importlib.import_module("lantern_pb2_grpc")


@pytest.fixture
def connect(generated):
    """Gives a function that makes a call, with its request and answer as protobuf JSON."""
    messages, services = generated

    @contextmanager
    def open_channel(server, trust=None):
        with (
            grpc.secure_channel(server.grpc, trust, DIRECT)
            if trust
            else grpc.insecure_channel(server.grpc, DIRECT)
        ) as channel:
            stub = services.LanternServiceStub(channel)

            def call(name, metadata=(), **fields):
                request = ParseDict(fields, getattr(messages, f"{name}Request")())
                answer = getattr(stub, name)(request, metadata=metadata, timeout=120)
                return MessageToDict(answer, always_print_fields_with_no_presence=True)

            call.channel = channel
            yield call

    return open_channel


@pytest.fixture
def call(connect, server):
    with connect(server) as call:
        yield call


def fetch(server, method, path, body=None):
    data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
    headers = {"Content-Type": "application/json"}
    request = urllib.request.Request(f"http://{server.http}{path}", data, headers, method=method)
    try:
        response = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return response.status, response.read().decode()


def http(*arguments):
    status, text = fetch(*arguments)
    return status, json.loads(text) if text else None


def code(call, *arguments, **fields):
    with pytest.raises(grpc.RpcError) as raised:
        call(*arguments, **fields)
    return raised.value.code().name


def test_lanterndbs_example(server, call):
    values = {"a": {"string": "test"}, "b": {"int32": 42}, "c": {"float64": 3.14}}
    vertices = [{"key": key, "expiration": T, **value} for key, value in values.items()]
    edges = [
        {"tail": a, "head": b, "weight": 1, "expiration": T} for a, b in ["ab", "bc", "be", "cd"]
    ]
    assert call("PutVertex", vertices=vertices) == OK
    assert call("PutEdge", edges=edges[:2]) == OK
    assert http(server, "PUT", "/v1/edges", {"edges": edges[2:]}) == (200, OK)

    degrees = [("a", 0, 1), ("b", 1, 2), ("c", 1, 1), ("e", 1, 0)]
    graph = {
        "vertices": [*vertices, {"key": "e", "expiration": T, "nil": True}],
        "edges": edges[:3],
        "stats": {"vertexDegrees": [{"key": k, "in": i, "out": o} for k, i, o in degrees]},
    }
    assert call("Illuminate", seed="a", step=2) == {"graph": graph, **OK}
    assert http(server, "GET", "/v1/illuminate/a?step=2&min_weight=5") == (
        200,
        {"graph": graph, **OK},
    )
    for name in ("top_k", "topK"):
        _, text = fetch(server, "GET", f"/v1/illuminate/b?step=1&{name}=1")
        assert text.count('"weight":1,') == 1
    assert len(call("Illuminate", seed="b", step=1, top_k=1)["graph"]["edges"]) == 1

    empty = {"graph": {"vertices": [], "edges": [], "stats": {"vertexDegrees": []}}, **OK}
    assert call("Illuminate", seed="z") == http(server, "GET", "/v1/illuminate/z")[1] == empty
    metrics = fetch(server, "GET", "/metrics")[1].splitlines()
    for line in ["vertices 5", "edges 4", "facts 5"]:
        assert f"cypherflow_{line}" in metrics
    assert 'cypherflow_grpc_requests_total{method="Illuminate",result="ok"} 3' in metrics


def test_every_variant_crosses_between_grpc_and_json(server, call, generated):
    values = [
        *[{"float64": it} for it in (0, 1e300, 5e-324, "NaN", "-Infinity")],
        *[{"float32": 0.1}, {"int32": 0}, {"int64": str(-(2**63))}, {"int64": "1"}],
        *[{"uint32": 2**32 - 1}, {"uint64": str(2**64 - 1)}, {"bool": False}, {"string": ""}],
        *[{"bytes": "/wA="}, {"timestamp": "1969-12-31T23:59:59.000000001Z"}],
        *[{"nil": True}, {"nil": False}, {}],
    ]
    for value in values:
        vertex = {"key": "a/é", "expiration": "2999-01-01T00:00:00.120Z", **value}
        assert call("Put", graph={"vertices": [vertex]}) == OK
        status, text = fetch(server, "GET", "/v1/vertices/a%2F%C3%A9")
        assert (status, json.loads(text)) == (200, {"vertex": vertex})
        assert MessageToDict(Parse(text, generated[0].GetVertexResponse())) == {"vertex": vertex}
        vertex["key"] = ""
        assert http(server, "PUT", "/v1/vertices", {"vertices": [vertex]}) == (200, OK)
        assert call("GetVertex") == {"vertex": vertex}

    for sent, kept in [
        ({"uint64": 2**64 - 1, "unknown": 1, "string": None}, {"uint64": str(2**64 - 1)}),
        ({"int32": "7"}, {"int32": 7}),
        ({"bytes": "_wA"}, {"bytes": "/wA="}),
    ]:
        assert http(server, "PUT", "/v1/vertices", {"vertices": [sent]}) == (200, OK)
        assert call("GetVertex") == {"vertex": {"key": "", **kept}}


def test_errors(server, call):
    assert code(call, "GetVertex", key="z") == "NOT_FOUND"
    assert code(call, "PutEdge", edges=[{"weight": "NaN"}]) == "INVALID_ARGUMENT"
    assert code(call, "PutVertex", vertices=[{"string": "x" * 9_000_000}]) == "RESOURCE_EXHAUSTED"
    raw = call.channel.unary_unary
    assert code(raw("/graph.v1.LanternService/Delete"), b"") == "UNIMPLEMENTED"
    assert code(raw("/graph.v1.LanternService/Put"), b"\xff") == "INVALID_ARGUMENT"
    assert code(call, "Put", [("origin", "https://example.com")]) == "PERMISSION_DENIED"
    assert call("Put") == OK
    assert http(server, "PUT", "/v1/edges", b"") == (200, OK)

    missing = {"code": 5, "message": "not found", "details": []}
    assert http(server, "GET", "/v1/vertices/z") == (404, missing)
    wrong = [{"int32": 2**31}, {"int32": 1, "bool": True}, {"float32": 1e99}, {"expiration": "x"}]
    for request, status, number in [
        (("GET", "/v1/illuminate/a?step=-1"), 400, 3),
        (("PUT", "/v1/vertices", b"{"), 400, 3),
        *[(("PUT", "/v1/vertices", {"vertices": [{"key": "a"}, it]}), 400, 3) for it in wrong],
        (("GET", "/v1/vertices/a"), 404, 5),
        (("GET", "/v1/vertices/a/b"), 404, 5),
        (("DELETE", "/v1/vertices/a"), 501, 12),
    ]:
        answer = http(server, *request)
        assert (answer[0], answer[1]["code"], answer[1]["details"]) == (status, number, []), request


def test_a_write_through_any_way_in_is_seen_through_the_others(server, call, facts):
    call("PutVertex", vertices=[{"key": "grpc", "int32": 1}])
    facts.run("CREATE (:Vertex {key: 'cypher', value: 2})").consume()
    assert fetch(server, "PUT", "/calculator/Vertex/rest", 3)[0] in (200, 201, 204)
    for value, key in enumerate(["grpc", "cypher", "rest"], 1):
        assert call("GetVertex", key=key) == {"vertex": {"key": key, "int32": value}}
        assert http(server, "GET", f"/calculator/Vertex/{key}") == (200, value)
        assert facts.run("MATCH (v:Vertex {key: $k}) RETURN v.value", k=key).single()[0] == value

    call("PutEdge", edges=[{"tail": "grpc", "head": "rest", "weight": it} for it in (1, 0.5)])
    assert facts.run("MATCH ()-[r:LINK]->() RETURN r.weight").single()[0] == 1.5
    link = "MATCH (a:Vertex {value: 3}), (b:Vertex {value: 2}) CREATE (a)-[:LINK {weight: 4}]->(b)"
    facts.run(link).consume()
    edges = call("Illuminate", seed="grpc", step=2)["graph"]["edges"]
    assert [(it["head"], it["weight"]) for it in edges] == [("rest", 1.5), ("cypher", 4)]


def test_the_neighbourhood_of_a_vertex_or_a_result(server, call):
    call("PutEdge", edges=[{"tail": "a", "head": "b", "weight": 2}])
    _, around = http(server, "GET", "/v1/neighbourhood?vertex=b&step=1&typed=true")
    b, a = (it["$node"]["id"] for it in around["nodes"])
    (link,) = (it["$relationship"] for it in around["relationships"])
    assert (link["start"], link["end"], link["properties"]) == (a, b, {"weight": {"$float": "2.0"}})
    assert around["degrees"] == {a: {"in": 0, "out": 1}, b: {"in": 1, "out": 0}}

    http(server, "POST", "/v1/submissions", {"expression": "2 + 3"})
    _, found = http(server, "POST", "/v1/query", {"query": "MATCH (n {value: 5}) RETURN id(n)"})
    _, around = http(server, "GET", f"/v1/neighbourhood?node={found['rows'][0][0]}&step=1")
    assert sorted(it["properties"]["value"] for it in around["nodes"]) == [2, 3, 5]
    for query, status in [("", 400), ("vertex=z", 404), ("node=999999", 404)]:
        assert http(server, "GET", f"/v1/neighbourhood?{query}")[0] == status


def test_acknowledged_writes_survive_a_kill(serve, connect):
    with serve() as server, connect(server) as call:

        def write(tail):
            for done in count():
                if done == 50:
                    server.process.kill()
                vertices = [{"key": tail, "int32": done + 1}]
                edges = [{"tail": tail, "head": "z", "weight": 1}]
                try:
                    call("Put", graph={"vertices": vertices, "edges": edges})
                except grpc.RpcError:
                    return done

        with ThreadPoolExecutor(4) as pool:
            acknowledged = dict(zip("abcd", pool.map(write, "abcd"), strict=True))
    assert max(acknowledged.values()) >= 50
    with serve() as server, connect(server) as call:
        for tail, done in acknowledged.items():
            graph = call("Illuminate", seed=tail, step=1)["graph"]
            value = sum(it.get("int32", 0) for it in graph["vertices"])
            assert done <= value == sum(it["weight"] for it in graph["edges"]) <= done + 1


def test_the_token_guards_grpc_over_tls(serve, connect, certified):
    trust = grpc.ssl_channel_credentials(certified.read_bytes())
    flags = ["--tls-cert", "cert.pem", "--tls-key", "key.pem"]
    with serve(*flags, CYPHERFLOW_TOKEN="secret") as server, connect(server, trust) as call:
        for metadata in ([], [("authorization", "Bearer guess")]):
            assert code(call, "PutVertex", metadata, vertices=[{"key": "a"}]) == "UNAUTHENTICATED"
        token = [("authorization", "Bearer secret")]
        assert code(call, "GetVertex", token, key="a") == "NOT_FOUND"
        large = {"key": "a", "string": "x" * 3_000_000}
        assert call("PutVertex", token, vertices=[large]) == OK
        assert call("GetVertex", token, key="a") == {"vertex": large}


def test_an_open_channel_does_not_hold_up_a_stop(serve, connect):
    with serve("--drain", "600") as server, connect(server) as call:
        assert call("Put") == OK
        server.process.terminate()
        assert server.process.wait(120) == 0
