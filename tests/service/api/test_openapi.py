import json
from pathlib import Path

import jsonschema

from tests.servers import receive, step

DOCUMENT = json.loads((Path(__file__).parents[3] / "openapi/openapi.json").read_text())


def validate(instance, schema):
    jsonschema.validate(instance, schema | {"components": DOCUMENT["components"]})


def test_the_committed_document_is_current(server):
    assert server.get("/openapi.json") == DOCUMENT, "run `make openapi`"


def test_every_example_fits_its_schema():
    schemas = DOCUMENT["components"]["schemas"].values()
    examples = [(example, schema) for schema in schemas for example in schema.get("examples", [])]
    assert len(examples) > 8
    for example, schema in examples:
        validate(example, schema)


def test_real_replies_and_messages_fit_the_document(server, name):
    paths, sockets = DOCUMENT["paths"], DOCUMENT["x-websockets"]

    def check(method, path, **options):
        response = server.http.request(method, path.format(name=name), **options)
        content = paths[path][method]["responses"][str(response.status_code)]["content"]
        validate(response.json(), content["application/json"]["schema"])

    check("put", "/v1/streams/{name}")
    with (
        server.socket(f"/v1/ws/changes?stream={name}") as changes,
        server.socket(f"/v1/ws/streams/{name}/scores") as scores,
        server.socket("/v1/ws/observations") as writes,
    ):
        check("post", "/v1/streams/{name}/observations", json={"values": [None, *step()]})
        check("post", "/v1/observations", json={"streams": [name], "values": [5]})
        writes.send(json.dumps({"id": 1, "streams": [name], "values": [5]}))
        for socket, path in zip((writes, changes, scores), sockets, strict=True):
            validate(receive(socket), sockets[path]["messages"]["server"])
    for ending in ("", "/scores", "/run-length", "/changes"):
        check("get", "/v1/streams/{name}" + ending)
    check("get", "/v1/streams", params={"prefix": name})
    check("get", "/v1/changes", params={"stream": name})


def test_every_route_refuses_an_unknown_query_parameter(server, name):
    server.write(name, [1])
    for path, methods in DOCUMENT["paths"].items():
        for method in methods if path.startswith("/v1/") else ():
            url = path.format(name=name, id="0" * 24)
            reply = server.http.request(method, url, params={"dry_rum": "true"})
            assert (reply.status_code, "dry_rum" in reply.text) == (422, True), (method, path)
    assert server.count(name) == 1
