"""The same without an SDK: about as fast as Python gets."""

import asyncio
from typing import Any

import aiohttp
from workload import IN_FLIGHT, ROWS, URL, is_right, messages


async def main() -> None:
    room = asyncio.Semaphore(IN_FLIGHT)
    async with aiohttp.ClientSession() as session:

        async def ask(row: dict[str, Any]) -> bool:
            async with room:
                response = await session.post(f"{URL}/chat/completions", json={"model": "m", "messages": messages(row)})
                return is_right(row, (await response.json())["choices"][0]["message"]["content"])

        print(sum(await asyncio.gather(*map(ask, ROWS))) / len(ROWS))


asyncio.run(main())
