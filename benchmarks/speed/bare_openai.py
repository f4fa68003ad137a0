"""The script that one would write by hand on the `openai` SDK."""

import asyncio
from typing import Any

from openai import AsyncOpenAI
from workload import IN_FLIGHT, ROWS, URL, is_right, messages


async def main() -> None:
    client, room = AsyncOpenAI(base_url=URL, api_key="none"), asyncio.Semaphore(IN_FLIGHT)

    async def ask(row: dict[str, Any]) -> bool:
        async with room:
            reply = await client.chat.completions.create(model="m", messages=messages(row))
        return is_right(row, reply.choices[0].message.content or "")

    print(sum(await asyncio.gather(*map(ask, ROWS))) / len(ROWS))


asyncio.run(main())
