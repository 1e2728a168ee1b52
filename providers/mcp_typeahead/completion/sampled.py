"""Close matches from a source that can only suggest. What it suggests for parts of the text is scored."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from mcp_typeahead.concurrency.deadline import until
from mcp_typeahead.concurrency.threads import in_daemon_thread
from mcp_typeahead.errors import RequestError, SourceFailure
from mcp_typeahead.search.answer import Answer, Item
from mcp_typeahead.search.build.memory import index_of
from mcp_typeahead.search.filters import Filters
from mcp_typeahead.search.rows import Row
from mcp_typeahead.search.storage.layout import Layout
from mcp_typeahead.search.text.tiers import Match, Matching

_WORDS_TO_ASK = 2
_LONGEST_NAME = 200
_SECONDS_TO_SCORE = 0.12


async def near_among_suggestions(
    suggest: Callable[[str], Awaitable[Answer]], text: str, deadline: float, separator: str = ""
) -> Answer:
    """If the source fails or is late, what it gave until then is used."""
    text = text.strip()
    above = "".join(text.rpartition(separator)[:2]) if separator else ""
    name = text.removeprefix(above)
    words = sorted(name.split()[1:], key=len, reverse=True)[:_WORDS_TO_ASK]
    items: dict[str, Item] = {}
    with suppress(SourceFailure):
        async with until(deadline - _SECONDS_TO_SCORE):
            for part in dict.fromkeys([name, name[:3], *words, name[:1], ""]):
                with suppress(RequestError):  # a handler may refuse text that is too short for it
                    answer = await suggest(above + part)
                    if part == name and answer.values:
                        return answer
                    items |= {item.value[:_LONGEST_NAME]: item for item in answer.items}
    rows = [
        Row(-place, value, (item.title or "")[:_LONGEST_NAME], None, (), ())
        for place, (value, item) in enumerate(items.items())
    ]
    index = await in_daemon_thread(lambda: index_of(rows, Layout(Matching(Match.SMART))))
    return Answer(items[value] for value in (await index.view.near(text, Filters())).values)
