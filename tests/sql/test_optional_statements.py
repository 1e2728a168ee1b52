"""Counts that nobody waits for any more must leave room in the queue for keystrokes."""

import asyncio
import time

from mcp_typeahead.origins.sql.optional_statements import OptionalStatements


async def test_abandoned_counts_do_not_pile_up():
    optional, sent, is_stuck = OptionalStatements(), [], False

    async def count():
        sent.append(1)
        if is_stuck:
            await asyncio.Event().wait()

    async def ask(text, wait):
        await optional.result(
            "count", text, count, slow_after=9, wait_until=time.monotonic() + wait
        )

    await ask("known to be quick", wait=9)
    sent.clear()
    is_stuck = True
    for text in range(300):
        await ask(text, wait=0.001)
    await optional.close()
    assert len(sent) == 32
