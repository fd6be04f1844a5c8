import asyncio

from service.store.connection import Connection


def test_a_task_that_is_using_redis_stops_whenever_it_is_cancelled(redis_url):
    async def poll(connection):
        while True:
            await connection.pipeline([("EXISTS", "nothing")])

    async def main():
        connection = await Connection.open(redis_url)
        for turns in range(100):
            task = asyncio.create_task(poll(connection))
            for _ in range(turns):
                await asyncio.sleep(0)
            task.cancel()
            await asyncio.wait([task], timeout=5)
            assert task.cancelled()
        await connection.close()

    asyncio.run(main())
