"""The one method that every source has, and the question that it is asked."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Protocol

from .answer import Answer
from .caller import ANONYMOUS, Caller
from .fold import fold

# The parents that are set. Only a list claim has more than one member.
Parents = Mapping[str, tuple[str, ...]]


class Goal(Enum):
    SUGGEST = auto()  # the page for the typed text
    CONFIRM = auto()  # the value that is exactly the text, if there is one
    RESOLVE = auto()  # values that the text is another spelling of; two show that it is ambiguous


@dataclass(frozen=True)
class Question:
    text: str
    parents: Parents
    deadline: float  # on the clock of time.monotonic()
    goal: Goal = Goal.SUGGEST
    caller: Caller = ANONYMOUS

    @cached_property
    def folded(self) -> str:
        if self.goal is Goal.SUGGEST:
            return fold(self.text.lstrip())
        return fold(self.text.strip() if self.goal is Goal.RESOLVE else self.text)

    @property
    def key(self) -> tuple[object, ...]:
        """Questions with equal keys have equal answers. Claims are among the parents."""
        text = self.text if self.goal is Goal.CONFIRM else self.folded
        return (self.goal, text, *self.parents.items())


class Source(Protocol):
    async def answer(self, question: Question) -> Answer:
        """Answer by the question's deadline, or raise a `Fault`."""
