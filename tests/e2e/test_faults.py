"""Kills and lost replies under load. KILLS sets how many: the default is the short form."""

import contextlib
import hashlib
import os
import random
import signal
import socket
import threading
from importlib import resources
from urllib.parse import unquote

import pytest

from tests.e2e.load import Load
from tests.servers import Server, redis_pid

pytestmark = pytest.mark.e2e

SCRIPT = resources.files("service.store") / "lua" / "commit.lua"
COMMIT = hashlib.sha1(SCRIPT.read_bytes()).hexdigest().encode()  # as EVALSHA names it


class LossyLink:
    """A proxy to Redis that now and then cuts a connection between a commit and its reply."""

    def __init__(self, path, redis_url):
        self.url, self.target = f"unix://{path}", unquote(redis_url.removeprefix("unix://"))
        self.listener = socket.create_server(str(path), family=socket.AF_UNIX)
        self.share, self.cuts = 0.0, 0
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, far, doomed = self.listener.accept()[0], socket.socket(socket.AF_UNIX), []
                far.connect_ex(self.target)
                for ends in ((near, far, True), (far, near, False)):
                    threading.Thread(target=self.pump, args=(*ends, doomed), daemon=True).start()

    def pump(self, source, sink, outward, doomed):
        with contextlib.suppress(OSError):
            while (data := source.recv(1 << 16)) and (outward or not doomed):
                if outward and COMMIT in data and random.random() < self.share:
                    self.cuts += 1
                    doomed.append(True)
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
        source.close()


def test_nothing_is_lost_or_doubled_through_kills_and_lost_replies(own_redis, tmp_path):
    link = LossyLink(tmp_path / "link", own_redis)
    servers = [Server(redis_url=link.url) for _ in range(3)]
    try:
        with Load(servers) as load:
            link.share = 0.03
            for kill in range(int(os.environ.get("KILLS", 8))):
                load.advance()
                if kill % 3 == 2:
                    os.kill(redis_pid(own_redis), signal.SIGKILL)
                else:
                    victim = random.randrange(3)
                    servers[victim].kill()
                    servers[victim] = Server(redis_url=link.url)
            load.advance()
            link.share = 0.0
            load.check()
        print(f"{link.cuts} replies cut")
        assert link.cuts > 0
        assert load.replays > 0
    finally:
        for server in servers:
            server.stop()
        link.listener.close()
