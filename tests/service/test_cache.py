import random

from service.ingest.cache import IDLE_SECONDS, StreamCache
from service.ingest.live import LiveStream
from service.stream_config import StreamConfig

STREAM = LiveStream.new("any", StreamConfig())


def hits_in_a_scrape(cache, names):
    hits = 0
    for name in names:
        hits += len(cache.take([name]))
        cache.keep({name: STREAM})
    return hits


def test_a_cache_that_is_too_small_still_serves_its_share_and_follows_new_streams():
    random.seed(0)
    cache, old, new = StreamCache(500), range(1000), range(1000, 1400)
    assert 400 < [hits_in_a_scrape(cache, old) for _ in range(5)][-1] <= 500
    assert [hits_in_a_scrape(cache, new) for _ in range(200)][-1] == 400


def test_only_idle_streams_are_dropped():
    cache, old = StreamCache(10), LiveStream.new("old", StreamConfig())
    old.head.written_at = STREAM.head.written_at - IDLE_SECONDS - 1
    cache.keep({"old": old, "new": STREAM})
    cache.drop_idle(STREAM.head.written_at)
    assert list(cache.take(["old", "new"])) == ["new"]
