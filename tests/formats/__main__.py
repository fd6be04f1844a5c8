import json
import tempfile
from pathlib import Path

import msgpack
import redis

from detector import Detector, state
from detector.models import MODELS
from service import snapshot_file
from service.store import keys
from service.store.embedded import embedded_redis
from tests.detector.test_every_model import sample
from tests.formats import SAMPLES
from tests.servers import Server, minutes


def commands_that_rebuild(client):
    """Plain commands, since a DUMP is tied to the server that made it."""
    for key in sorted(client.keys()):
        match client.type(key):
            case b"string":
                yield ["SET", key, client.get(key)]
            case b"hash":
                yield from (["HSET", key, *item] for item in client.hgetall(key).items())
            case b"zset":
                members = client.zrange(key, 0, -1, withscores=True)
                yield from (["ZADD", key, repr(score), member] for member, score in members)
            case b"stream":
                yield from (
                    ["XADD", key, id, "change", f[b"change"]] for id, f in client.xrange(key)
                )


def main():
    """Each model's stream has had one change, and is two points into the next."""
    series = {}
    with (
        tempfile.TemporaryDirectory() as folder,
        embedded_redis(Path(folder)) as url,
        Server(redis_url=url) as server,
    ):
        for model in MODELS:
            options, values = sample(model)
            series[model] = values = values + values[:150]
            detector = Detector(**options)
            detector.update(values[:302], minutes(302))
            (SAMPLES / f"state-{state.VERSION}-{model}").write_bytes(detector.to_bytes())
            server.create(model, labels={"sample": "yes"}, **options)
            server.write(model, values[:290], minutes(290))
            server.write(model, values[290:302], minutes(12, 290), key="last")
            taken = server.http.post(f"/v1/streams/{model}/snapshots").json()
            file = server.http.get(f"/v1/snapshots/{taken['id']}/file").content
            (SAMPLES / f"snapshot-{snapshot_file.VERSION}-{model}").write_bytes(file)
        commands = list(commands_that_rebuild(redis.Redis.from_url(url)))
    (SAMPLES / f"redis-{keys.LAYOUT_VERSION}").write_bytes(msgpack.packb(commands))
    (SAMPLES / "series.json").write_text(json.dumps(series))


main()
