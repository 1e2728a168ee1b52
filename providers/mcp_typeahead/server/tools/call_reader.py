"""Finds the texts to check in a call's JSON, and groups them by their parents."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from mcp_typeahead.completion.graph import Argument, Ref
from mcp_typeahead.completion.meanings import Meaning
from mcp_typeahead.completion.resolved import text_key
from mcp_typeahead.completion.tenants import require_guards
from mcp_typeahead.errors import RequestError
from mcp_typeahead.server.wire import Json

from .arguments import as_number, as_texts, is_one_of
from .places import Place, belong_together, dotted, object_of, sent_at, unpacked
from .schemas import ArgumentSchema, ToolSchema


class Sent(NamedTuple):
    argument: Argument
    expected: ArgumentSchema
    place: Place
    value: object
    texts: tuple[str, ...]  # none if it is unset


class Batch(NamedTuple):
    """Arguments that are resolved together, and the parents that they have in other objects."""

    own: list[Sent]
    above: list[Sent]


class ReadCall(NamedTuple):
    arguments: Json  # as the host will get them, before any is rewritten
    batches: list[Batch]
    exempt: list[Sent]  # by `unless`


@dataclass
class CallReader:
    ref: Ref
    schema: ToolSchema
    is_ours: bool  # false for a host's tool, whose other arguments may be of any type
    faults: list[tuple[str, str]] = field(default_factory=list)  # an argument, and what is wrong

    def read(self, arguments: Json) -> ReadCall:
        schemas = {name: self.schema.argument(name) for name in self.ref.arguments}
        arguments = self._unpacked(arguments, schemas)
        found, exempt = list[Sent](), list[Sent]()
        for argument in self.ref.parents_first:
            with self.blaming(argument):
                for sent in list(self._read(argument, schemas[argument.name], arguments)):
                    if self._is_exempt(sent, arguments, exempt):
                        exempt.append(sent)
                        sent = sent._replace(texts=())  # to its children, it is unset
                    found.append(sent)
        self._require_in_each_object(found)
        return ReadCall(arguments, self._batches(found), exempt)

    def _is_exempt(self, sent: Sent, arguments: Json, exempt: list[Sent]) -> bool:
        """By its own `unless`, or by that of a parent without which it cannot be checked."""
        argument = sent.argument
        if (
            not (argument.source and (argument.unless or exempt))
            or argument.name in self.ref.per_caller
        ):
            return False
        needed = {
            argument.parent_arguments.get(p.name) for p in argument.source.parents if not p.optional
        }
        if any(e.argument.name in needed and belong_together(e.place, sent.place) for e in exempt):
            return True
        conditions = argument.unless.items()
        return bool(conditions) and all(
            self._has(*each, arguments, sent.place) for each in conditions
        )

    def _has(self, name: str, wanted: tuple[str, ...], arguments: Json, beside: Place) -> bool:
        """Whether that argument, or else its default, is one of the wanted values."""
        steps = self.schema.argument(name).steps
        try:
            every = list(sent_at(unpacked(arguments, steps, True), steps, False))
        except RequestError:
            return False
        values = [value for place, value in every if belong_together(place, beside)]
        return bool(values) and all(is_one_of(value, wanted) for value in values)

    @contextmanager
    def blaming(self, argument: Argument) -> Iterator[None]:
        """Checking goes on, so that one refusal names all that is wrong."""
        try:
            yield
        except RequestError as error:
            self.faults.append((argument.name, str(error)))

    def _is_read(self, argument: Argument) -> bool:
        return self.is_ours or argument.name in self.ref.reaching_sources

    def _unpacked(self, arguments: Json, schemas: dict[str, ArgumentSchema]) -> Json:
        """A default counts where it is per-caller, or is the parent of an argument that is set."""
        needed = set(self.ref.per_caller)
        for argument in filter(self._is_read, reversed(self.ref.parents_first)):
            steps = schemas[argument.name].steps
            arguments = unpacked(arguments, steps, argument.name in needed)
            above = self.ref.above(argument)
            if above <= needed:
                continue
            with suppress(RequestError):  # it is reported when the argument is read
                if any(sent not in (None, "", []) for _, sent in sent_at(arguments, steps, False)):
                    needed |= above
        return arguments

    def _read(
        self, argument: Argument, expected: ArgumentSchema, arguments: Json
    ) -> Iterator[Sent]:
        name, is_per_caller = argument.name, argument.name in self.ref.per_caller
        for place, sent in sent_at(arguments, expected.steps, is_per_caller):
            texts: tuple[str, ...] = ()
            if sent is not None and self._is_read(argument):
                texts = as_texts(argument, expected, sent)
            elif sent is not None:
                texts = ("set",)  # no source reads it, so it only matters that it is there
            if self.is_ours and not argument.source:  # it may be a parent, so convert it now
                texts = tuple(as_number(Meaning(t), expected, argument).text for t in texts)
            if argument.required and not texts:
                also = "" if sent is None else ", and not empty"
                raise RequestError(f'it needs the argument "{name}"{also}')
            # Treating a blank as unset could make the call do more, such as purge every customer.
            is_blank = isinstance(sent, str) and not texts and argument.source and not self.is_ours
            if is_blank and (is_per_caller or not expected.takes_text):
                raise RequestError(f'"{name}" is blank; send a value')
            yield Sent(argument, expected, place, sent, texts)

    def _require_in_each_object(self, found: list[Sent]) -> None:
        """Each object of an array needs its per-caller arguments. `check_guards` would accept one."""
        for argument, _, place, _, texts in found:
            if not texts and object_of(place) and argument.name in self.ref.per_caller:
                given = {
                    e.argument.name for e in found if e.texts and belong_together(e.place, place)
                }
                try:
                    needed = frozenset({argument.name}) - self.ref.inherited_by(given)
                    require_guards(self.ref, needed, ())
                except RequestError as error:
                    self.faults.append((argument.name, f"in {dotted(object_of(place))}, {error}"))

    def _batches(self, found: list[Sent]) -> list[Batch]:
        """Each object is checked under its own parents. Those with equal parents share a query."""
        above = {name: self.ref.above(each) for name, each in self.ref.arguments.items()}
        unread = {name for name, _ in self.faults}
        checkable = {name for name in above if unread.isdisjoint({name, *above[name]})}
        objects = defaultdict[Place, dict[str, Sent]](dict)
        by_name = defaultdict[str, list[Sent]](list)
        for each in found:
            objects[object_of(each.place)][each.argument.name] = each
            by_name[each.argument.name].append(each)
        batches: dict[object, Batch] = {}
        for place, fields in objects.items():
            own = [each for name, each in fields.items() if each.texts and name in checkable]
            if not own:
                continue
            parents: list[Sent] = []
            for name in sorted({name for each in own for name in above[each.argument.name]}):
                if name in fields:
                    parents.append(fields[name])
                else:
                    parents += [e for e in by_name[name] if belong_together(e.place, place)]
            key = tuple((each.argument.name, *map(text_key, each.texts)) for each in parents)
            batches.setdefault(key, Batch([], parents)).own.extend(own)
        return list(batches.values())
