import json
import sys
import tempfile
from pathlib import Path

import msgpack
import redis

from detector import Detector, state
from detector.models import MODELS
from service import snapshot_file
from service.store import keys
from service.store.embedded import embedded_redis
from tests.detector.fits.shop import sales
from tests.detector.test_every_model import sample
from tests.formats import SAMPLES
from tests.formats.test_samples import load
from tests.servers import Server, minutes
from tests.service.cli.test_detect import run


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


def streams():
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


def jobs():
    """A job that has succeeded, a stream with its baseline, and a job that is still queued."""
    dates, values = sales(1)
    data = {"x": dates[:60].astype(str).tolist(), "y": values[:60].tolist()}
    with tempfile.TemporaryDirectory() as folder, embedded_redis(Path(folder)) as url:
        with Server(redis_url=url) as server:
            server.result(job_id := server.submit("decomposition", data, x="x", draws=400))
            server.write("sales", data["y"], data["x"])
            server.http.patch("/v1/streams/sales", json={"job": job_id}).raise_for_status()
        with Server(redis_url=url, job_slots=0) as server:
            server.submit("changepoints", {"stream": "sales"})
        with redis.Redis.from_url(url) as client:
            client.delete(*client.keys(f"{keys.QUEUE}*"))  # a worker's sweep rebuilds the queue
            commands = list(commands_that_rebuild(client))
    # The sample must outlive the job's retention.
    commands = [[*c[:2], "inf", c[3]] if c[1] == keys.JOBS.encode() else c for c in commands]
    (SAMPLES / f"jobs-{keys.LAYOUT_VERSION}").write_bytes(msgpack.packb(commands))


def backup():
    """The streams and snapshots of the current sample of a store."""
    with tempfile.TemporaryDirectory() as folder, embedded_redis(Path(folder)) as url:
        load(url, SAMPLES / f"redis-{keys.LAYOUT_VERSION}")
        run("backup", SAMPLES / "backup-1", "--redis-url", url).check_returncode()


for write in (streams, jobs, backup):
    if write.__name__ in sys.argv[1:]:
        write()
