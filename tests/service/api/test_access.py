import pytest
from websockets.exceptions import InvalidStatus

from tests.servers import Server


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Host": "other.example"},
        {"Host": "127.0.0.1.other.example"},
    ],
)
def test_with_no_key_another_sites_page_can_neither_read_nor_write(server, name, headers):
    path = f"/v1/streams/{name}"
    assert server.http.put(path, headers=headers).status_code == 403
    assert server.http.get("/v1/streams", headers=headers).status_code == 403
    assert server.http.get(path, headers={"Origin": server.url}).status_code == 404


def test_with_no_key_another_sites_page_cannot_open_a_socket(server):
    with pytest.raises(InvalidStatus, match="403"):
        server.socket("/v1/ws/changes", origin="https://other.example")


def test_keys_give_reading_or_writing(redis_url, name):
    def bearer(key):
        return {"Authorization": f"Bearer {key}"} if key else {}

    def opens(path, key):
        try:
            with server.socket(path, additional_headers=bearer(key)):
                return 101
        except InvalidStatus as refusal:
            return refusal.response.status_code

    with Server(redis_url=redis_url, api_key="old,new", read_key="look") as server:
        server.http.put(f"/v1/streams/{name}", headers=bearer("old")).raise_for_status()
        for key, read, write in [
            (None, 401, 401),
            ("x", 401, 401),
            ("look", 0, 403),
            ("new", 0, 0),
        ]:
            for path in ("/v1/streams", "/v1/changes", "/metrics"):
                assert server.http.get(path, headers=bearer(key)).status_code == (read or 200)
            put = server.http.put(f"/v1/streams/{name}", headers=bearer(key))
            assert put.status_code == (write or 200)
            assert opens("/v1/ws/changes", key) == (read or 101)
            assert opens("/v1/ws/observations", key) == (write or 101)
        assert server.http.get("/readyz").status_code == 200
