"""The base of a wrapper that stands between a project and a source's life cycle."""

from mcp_typeahead.completion.query import Source


class Wrapper(Source):
    def __init__(self, inner: Source) -> None:
        self._inner = inner

    def start(self) -> None:
        self._inner.start()

    async def ready(self) -> None:
        await self._inner.ready()

    async def close(self) -> None:
        await self._inner.close()
