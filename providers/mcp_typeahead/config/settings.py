"""A package's `with`, as its loaders and handlers get it."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, get_type_hints

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from mcp_typeahead.errors import SourceFailure, remedy

from .mistakes import Location, Mistake


@dataclass(frozen=True)
class Settings:
    texts: Mapping[str, str]
    location: Location  # of `with`
    # By the package's files, and by those of its functions that are bound so far.
    names_read: set[str] = field(compare=False)

    def bound(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """The keyword-only parameter `folder` gets `FOLDER`, as the type that it is annotated with."""
        given = {}
        for parameter in inspect.signature(function).parameters.values():
            if parameter.kind is parameter.KEYWORD_ONLY:
                self.names_read.add(key := parameter.name.upper())
                if key in self.texts:
                    given[parameter.name] = self._converted(key, function, parameter.name)
                elif parameter.default is parameter.empty:
                    raise SourceFailure(
                        f"{key} is not set; add it under `with:` at {self.location}"
                    )
        return partial(function, **given)

    def _converted(self, key: str, function: Callable[..., Any], parameter: str) -> Any:
        try:
            kind = get_type_hints(function, include_extras=True).get(parameter, str)
            value = TypeAdapter(kind).validate_python(str(self.texts[key]))
        except ValidationError as error:
            problem = error.errors()[0]["msg"]
            raise SourceFailure(f"{key} at {self.location.at(key)} is wrong: {problem}") from None
        except (NameError, TypeError, PydanticUserError):
            raise SourceFailure(f'no text can become the type of "{parameter}"') from None
        return self.location.locate(str(value)) if isinstance(value, Path) else value

    def unread(self) -> Iterator[Mistake]:
        for name in self.texts.keys() - self.names_read:
            advice = remedy(name, sorted(self.names_read))
            yield self.location.at(name).mistake(f'the package never reads "{name}"; {advice}')
