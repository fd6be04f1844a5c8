"""The route for Prometheus remote write."""

from email.message import Message

from fastapi import APIRouter, Request, Response

from service.api import problems
from service.api.exchange import off_loop_if_large, read_body, service_of
from service.errors import UnsupportedError
from service.prometheus import remote_write, wire

router = APIRouter(tags=["observations"])

_PROTOBUF = "application/x-protobuf"
_BODY = {"content": {_PROTOBUF: {"schema": {"type": "string", "format": "binary"}}}}
_WRITTEN = "X-Prometheus-Remote-Write-{}-Written"
# A sender of version 1 takes a 400 to mean that the whole batch failed.
_NO_FAULT_IN_VERSION_1 = {"late", "infinite", "exemplar"}


def _proto(request: Request) -> str:
    header = Message()
    header["content-type"] = request.headers.get("content-type", _PROTOBUF)
    proto = header.get_param("proto", wire.V1)
    if header.get_content_type() != _PROTOBUF or proto not in (wire.V1, wire.V2):
        raise UnsupportedError(
            f"Content-Type must be {_PROTOBUF}, with proto={wire.V1} or {wire.V2}"
        )
    if request.headers.get("content-encoding", "snappy").lower() != "snappy":
        raise UnsupportedError("Content-Encoding must be snappy")
    return str(proto)


@router.post("/api/v1/write", status_code=204, openapi_extra={"requestBody": _BODY})
async def write_from_prometheus(request: Request) -> Response:
    """Remote write, 1.0 or 2.0. What cannot be used is skipped, mostly with a 400."""
    service, proto = service_of(request), _proto(request)
    body = await read_body(request, service.config.max_inflated_bytes)
    batch = await off_loop_if_large(body, lambda: remote_write.Batch(body, proto, service.config))
    tally = await remote_write.write(service, batch)
    counts = {"Samples": tally.written, "Histograms": 0, "Exemplars": 0}
    headers = {_WRITTEN.format(what): str(count) for what, count in counts.items()}
    if not set(tally.skipped) - (_NO_FAULT_IN_VERSION_1 if proto == wire.V1 else set()):
        return Response(status_code=204, headers=headers)
    reasons = ", ".join(f"{count} {reason}" for reason, count in tally.skipped.items())
    detail = f"{tally.written} samples were written. Skipped: {reasons}. {tally.first_refusal}"
    return problems.respond(problems.problem(400, detail.strip()), headers)
