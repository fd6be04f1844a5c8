"""The OpenAPI document, with the parts that FastAPI cannot see: raw bodies and WebSockets."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from service.api import bodies, problems, queries, schemas
from service.api.exchange import WRITING_SOCKET
from service.documents import Document

_REFERENCE = "#/components/schemas/{model}"
_described: dict[type[BaseModel], None] = {}  # every model that `reference` has been asked for


def reference(model: type[BaseModel]) -> Document:
    """A pointer to a model's schema, which the document will then include."""
    _described[model] = None
    return {"$ref": _REFERENCE.format(model=model.__name__)}


def json_body(model: type[BaseModel], required: bool = True, **others: Any) -> Document:
    """`openapi_extra` for a route that reads its own body."""
    content = {"application/json": {"schema": reference(model)}, **others}
    return {"requestBody": {"required": required, "content": content}}


def query_parameters(model: type[BaseModel]) -> list[Document]:
    """The parameters of a route that reads its own query."""
    properties = model.model_json_schema()["properties"]
    return [{"name": name, "in": "query", "schema": schema} for name, schema in properties.items()]


def _socket(
    summary: str,
    query: type[BaseModel],
    sends: type[BaseModel],
    takes: type[BaseModel] | None = None,
) -> Document:
    messages = {"server": reference(sends)} | ({"client": reference(takes)} if takes else {})
    return {"summary": summary, "parameters": query_parameters(query), "messages": messages}


def document(app: FastAPI) -> Document:
    """The whole document."""
    spec = get_openapi(
        title=app.title,
        version=app.version,
        description=app.description,
        routes=app.routes,
        separate_input_output_schemas=False,
    )
    spec["x-websockets"] = {
        WRITING_SOCKET: _socket(
            "Write observations. Each message is answered, in order, once it is stored.",
            queries.WriteQuery,
            schemas.WrittenMessage,
            bodies.ObservationsMessage,
        ),
        "/v1/ws/changes": _socket("Follow changes.", queries.FeedQuery, schemas.ChangeMessage),
        "/v1/ws/streams/{name}/scores": _socket(
            "Follow a stream's scores.", queries.Resume, schemas.ScoresMessage
        ),
    }
    failure = {
        "description": "A problem, whose `detail` names the cause.",
        "content": {problems.MEDIA_TYPE: {"schema": reference(schemas.Problem)}},
    }
    for operations in spec["paths"].values():
        for operation in operations.values():
            operation["responses"].pop("422", None)
            operation["responses"] |= {"4XX": failure, "503": failure}
    _, definitions = models_json_schema(
        [(model, "validation") for model in _described], ref_template=_REFERENCE
    )
    known = spec["components"]["schemas"] | definitions["$defs"]
    unused = ("HTTPValidationError", "ValidationError")
    spec["components"] = {
        "schemas": {name: known[name] for name in sorted(known) if name not in unused},
        "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
    }
    spec["security"] = [{}, {"key": []}]
    return spec
