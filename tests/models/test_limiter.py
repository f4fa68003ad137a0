"""The limiter alone, with calls that the test lets in, answers and refuses one by one."""

import asyncio
import functools

from pytest_mmeval.models.calls.limiter import Limiter


def on_a_loop(test):
    return functools.wraps(test)(lambda: asyncio.run(test()))


class Queue:
    """So many calls that wait for a limiter. `inside` holds those let in, oldest first."""

    def __init__(self, limiter, size):
        self.limiter, self.inside = limiter, []
        self.tasks = [asyncio.create_task(self._enter(number)) for number in range(size)]

    async def _enter(self, number):
        await self.limiter.__aenter__()
        self.inside.append(number)

    async def settle(self):
        for _ in range(100):
            await asyncio.sleep(0)
        return len(self.inside)

    async def end(self, how, times=1):
        for _ in range(times):
            how()
            self.inside.pop(0)
            await self.limiter.__aexit__()
            await self.settle()
        return len(self.inside)


@on_a_loop
async def test_calls_come_in_in_order_and_up_to_the_limit():
    queue = Queue(Limiter(3), 10)
    await queue.settle()
    assert queue.inside == [0, 1, 2]
    await queue.end(queue.limiter.accepted, 2)
    assert queue.inside == [2, 3, 4]
    assert queue.limiter.in_flight == 3


@on_a_loop
async def test_calls_to_a_function_come_in_at_once_but_in_order_and_up_to_the_limit():
    queue = Queue(Limiter(5, may_refuse=False), 10)
    await asyncio.sleep(0)
    assert queue.inside == [0, 1, 2, 3, 4]
    await queue.end(queue.limiter.accepted, 2)
    assert queue.inside == [2, 3, 4, 5, 6]
    assert queue.limiter.in_flight == 5


@on_a_loop
async def test_it_opens_at_a_quarter_and_one_round_of_replies_opens_it_whole():
    queue = Queue(Limiter(64), 200)
    queue.limiter.ramp_up()
    assert await queue.settle() == 16
    assert await queue.end(queue.limiter.accepted, 16) == 64
    assert await queue.end(queue.limiter.accepted, 5) == 64


@on_a_loop
async def test_without_replies_it_opens_with_time():
    queue = Queue(Limiter(8), 20)
    queue.limiter.ramp_up()
    assert await queue.settle() == 4
    async with asyncio.timeout(30):
        while await queue.settle() < 8:
            await asyncio.sleep(0.05)
    assert queue.limiter.in_flight == 8


@on_a_loop
async def test_a_stray_refusal_changes_nothing_and_a_run_of_them_lowers_the_limit():
    queue = Queue(Limiter(10), 300)
    await queue.settle()
    assert await queue.end(queue.limiter.refused) == 10
    assert await queue.end(queue.limiter.accepted, 10) == 10
    lowered = await queue.end(queue.limiter.refused, 6)
    assert lowered < 8
    assert await queue.end(queue.limiter.accepted, 10) == lowered
    assert await queue.end(queue.limiter.accepted, 100) == 10


@on_a_loop
async def test_it_rests_when_even_one_call_is_refused_and_then_goes_on():
    queue = Queue(Limiter(1), 10)
    await queue.settle()
    await queue.end(queue.limiter.refused, 2)
    queue.limiter.refused()
    await queue.limiter.__aexit__()
    assert queue.limiter.in_flight == 0
    await asyncio.wait_for(queue.tasks[3], 30)
    assert queue.limiter.in_flight == 1


@on_a_loop
async def test_a_cancelled_call_gives_up_its_place_whether_or_not_it_was_let_in():
    queue = Queue(Limiter(1), 4)
    await queue.settle()
    queue.tasks[1].cancel()
    await queue.limiter.__aexit__()
    queue.tasks[2].cancel()
    await queue.settle()
    assert queue.inside == [0, 3]
    assert queue.limiter.in_flight == 1
