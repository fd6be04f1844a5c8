"""A real Redis Cluster of three nodes, on loopback."""

import contextlib
import socket
import subprocess

import redis

from service.store.embedded import find_server
from tests.servers import wait_until


def free_ports(count):
    with contextlib.ExitStack() as stack:
        listeners = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [listener.getsockname()[1] for listener in listeners]


def _answers(node):
    with contextlib.suppress(redis.ConnectionError):
        return node.ping()


class Cluster:
    def __init__(self, folder):
        self.folder, ports = folder, free_ports(6)
        self.ports, self.buses = ports[:3], ports[3:]
        self.url = f"redis://127.0.0.1:{self.ports[0]}"
        self.nodes = [
            redis.Redis("127.0.0.1", port, decode_responses=True, protocol=2) for port in self.ports
        ]
        self.processes = {}

    def __enter__(self):
        for number, (first, last) in enumerate([(0, 5460), (5461, 10921), (10922, 16383)]):
            self.start(number)
            self.run(number, "ADDSLOTSRANGE", first, last)
            self.run(number, "SET-CONFIG-EPOCH", number + 1)
        for number in (1, 2):
            self.run(0, "MEET", "127.0.0.1", self.ports[number], self.buses[number])
        wait_until(lambda: all("cluster_state:ok" in self.run(n, "INFO") for n in range(3)))
        return self

    def __exit__(self, *_):
        for number in range(3):
            self.kill(number)

    def start(self, number):
        (folder := self.folder / f"node{number}").mkdir(exist_ok=True)
        options = (
            f"--bind 127.0.0.1 --port {self.ports[number]} --cluster-port {self.buses[number]} "
            "--cluster-enabled yes --appendonly yes --appendfsync always --logfile log"
        )
        self.processes[number] = subprocess.Popen([find_server(), *options.split()], cwd=folder)
        wait_until(lambda: _answers(self.nodes[number]))

    def kill(self, number):
        self.processes[number].kill()
        self.processes[number].wait()

    def run(self, number, *words):
        return self.nodes[number].execute_command("CLUSTER", *words)

    def move_slots_on(self, source):
        """Move each slot that holds keys to the next node, a few keys at a time."""
        target = (source + 1) % 3
        ids = [self.run(number, "MYID") for number in range(3)]
        slots = {self.run(source, "KEYSLOT", key) for key in self.nodes[source].scan_iter()}
        for slot in slots:
            self.run(target, "SETSLOT", slot, "IMPORTING", ids[source])
            self.run(source, "SETSLOT", slot, "MIGRATING", ids[target])
            while keys := self.run(source, "GETKEYSINSLOT", slot, 2):
                self.nodes[source].migrate("127.0.0.1", self.ports[target], keys, 0, 5000)
            for number in (target, source, (target + 1) % 3):
                self.run(number, "SETSLOT", slot, "NODE", ids[target])
        return len(slots)
