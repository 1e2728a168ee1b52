"""For authors of provider packages. pytest finds the `load_provider` fixture by itself."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from .host import FakeHost
from .provider import Provider

__all__ = ["FakeHost", "Provider", "load_provider"]


@pytest.fixture
def load_provider(tmp_path: Path) -> Iterator[Callable[..., Provider]]:
    """Loads an installed package as a host would: `load_provider(name, databases=, variables=)`."""
    with ExitStack() as opened:

        def load(
            name: str,
            *,
            databases: Mapping[str, str] | None = None,
            variables: Mapping[str, str] | None = None,
        ) -> Provider:
            provider = Provider(name, tmp_path, databases or {}, variables or {})
            return opened.enter_context(closing(provider))

        yield load
