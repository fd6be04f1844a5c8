import json
import socket as sockets

import pytest
import redis
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.servers import START, Server, minutes, receive, step, wait_until

STAIRS = step(sizes=(0, 20, 50, 90), length=200)


def test_a_subscriber_gets_a_change_that_another_process_found(server, other_server, name):
    with other_server.socket(f"/v1/ws/changes?stream={name}") as socket:
        server.write(f"{name}-other", step())
        [change] = server.write(name, step())["changes"]
        message = receive(socket)
    assert message == change | {"cursor": message["cursor"]}


def test_a_subscriber_resumes_with_no_gap_or_repeat(server, other_server, name):
    server.create(name, labels={"of": name})
    path = f"/v1/ws/changes?label=of={name}&alerts=true"
    with server.socket(path) as socket:
        server.write(name, STAIRS[:300])
        first = receive(socket)
    server.write(name, STAIRS[300:500])
    with other_server.socket(f"{path}&after={first['cursor']}") as socket:
        server.write(name, STAIRS[500:])
        assert [first["index"], receive(socket)["index"], receive(socket)["index"]] == [
            200,
            400,
            600,
        ]


def test_an_expired_cursor_gets_410(own_redis):
    with Server(redis_url=own_redis, feed_retention=2) as server:
        cursor = server.get("/v1/changes")["cursor"]
        server.write("a", STAIRS)
        assert server.http.get("/v1/changes", params={"after": cursor}).status_code == 410
        with pytest.raises(InvalidStatus, match="410"):
            server.socket(f"/v1/ws/changes?after={cursor}")
        assert [change["index"] for change in server.get("/v1/changes")["changes"]] == [400, 600]


def test_a_subscriber_that_stops_reading_holds_up_nothing_and_misses_nothing(server, name):
    # Large labels make the changes overflow every buffer on the way.
    server.create(name, model="gaussian", labels={f"l{n}": "x" * 1000 for n in range(5)})
    connection = sockets.socket()
    connection.setsockopt(sockets.SOL_SOCKET, sockets.SO_RCVBUF, 4096)
    connection.connect(("127.0.0.1", server.port))
    with server.socket(f"/v1/ws/changes?stream={name}", sock=connection, max_queue=1) as slow:
        ids = []
        for seed in range(15):
            reply = server.write(name, step(seed, (0, 50) * 100, 30), scores=False)
            ids += [change["id"] for change in reply["changes"]]
        assert len(ids) > 2500
        assert [receive(slow)["id"] for _ in ids] == ids


def test_a_change_left_in_an_outbox_reaches_the_feed_once(own_redis, name):
    change = json.dumps({"stream": name, "labels": {}, "alert": True})
    with redis.Redis.from_url(own_redis) as client:
        client.xadd("switchpoint:{7}:outbox", {"change": change})
        with Server(redis_url=own_redis) as server:
            wait_until(lambda: not client.xlen("switchpoint:{7}:outbox"))
            assert len(server.get("/v1/changes", stream=name)["changes"]) == 1


def test_scores_arrive_as_they_become_final_and_resume(server, other_server, name):
    path, values = f"/v1/ws/streams/{name}/scores", step(length=200)
    with other_server.socket(path) as socket:  # before the stream exists
        written = server.write(name, values[:30])["scores"]
        message = receive(socket)
        assert message == written | {"cursor": message["cursor"]}
    server.write(name, values[30:399])
    with server.socket(f"{path}?after={message['cursor']}") as socket:
        assert receive(socket)["index"] == list(range(23, 392))
        server.write(name, values[399:])
        assert receive(socket)["index"] == [392]
        server.http.delete(f"/v1/streams/{name}")
        with pytest.raises(ConnectionClosed, match="4410"):
            receive(socket)


def test_pipelined_messages_are_applied_and_answered_in_order_and_resent_safely(server, name):
    values = step(length=600)
    messages = [
        json.dumps({"id": n, "streams": [name], "values": [value]})
        for n, value in enumerate(values)
    ]
    answers = []
    for _ in range(2):
        with server.socket("/v1/ws/observations", max_queue=None) as socket:
            for message in messages:
                socket.send(message)
            answers.append([receive(socket) for _ in messages])
    assert [answer["id"] for answer in answers[0]] == list(range(1200))
    assert [c["index"] for answer in answers[0] for c in answer["changes"]] == [600]
    assert answers[1] == [answer | {"replayed": True} for answer in answers[0]]
    assert server.scores(name)["value"] == values


def test_an_id_used_again_for_other_points_loses_nothing(server, name):
    for value in (1, 2):
        with server.socket("/v1/ws/observations") as socket:
            socket.send(json.dumps({"id": 1, "streams": [name], "values": [value]}))
            receive(socket)
    assert server.scores(name)["value"] == [1, 2]


def test_a_bad_message_is_answered_and_the_socket_goes_on(server, name):
    good = {"streams": [name], "values": [1], "timestamps": minutes(1, 5)}
    with server.socket("/v1/ws/observations") as socket:
        socket.send("nonsense")
        socket.send(json.dumps(good | {"id": "a", "values": [1, 2]}))
        socket.send(json.dumps(good | {"id": "b"}))
        socket.send(json.dumps(good | {"id": "c", "timestamps": [START]}))
        answers = [receive(socket) for _ in range(4)]
    outcomes = [(answer["id"], answer.get("status")) for answer in answers]
    assert outcomes == [(None, 422), ("a", 422), ("b", None), ("c", 409)]
    assert answers[3]["rejected"][0]["stream"] == name
