"""The one method that every source has, and the question that it is asked."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Protocol

from mcp_typeahead.matching.fold import fold

from .answer import Answer
from .caller import ANONYMOUS, Caller

# The parents that are set. Only a list claim has more than one member.
Parents = Mapping[str, tuple[str, ...]]


class QueryKind(Enum):
    SUGGEST = auto()  # the page for the typed text
    CONFIRM = auto()  # the value that is exactly the text, if there is one
    RESOLVE = auto()  # values that the text is another spelling of; two show that it is ambiguous


@dataclass(frozen=True)
class Query:
    text: str
    parents: Parents
    deadline: float  # on the clock of time.monotonic()
    kind: QueryKind = QueryKind.SUGGEST
    caller: Caller = ANONYMOUS

    @cached_property
    def folded(self) -> str:
        if self.kind is QueryKind.SUGGEST:
            return fold(self.text.lstrip())
        return fold(self.text.strip() if self.kind is QueryKind.RESOLVE else self.text)

    @property
    def key(self) -> tuple[object, ...]:
        """Questions with equal keys have equal answers. Claims are among the parents."""
        text = self.text if self.kind is QueryKind.CONFIRM else self.folded
        return (self.kind, text, *self.parents.items())


class Source(Protocol):
    async def answer(self, query: Query) -> Answer:
        """Answer by the question's deadline, or raise a `SourceFailure`."""
