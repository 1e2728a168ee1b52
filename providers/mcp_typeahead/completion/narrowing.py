"""How one parent narrows a source in one request. With `tenants.py`, this keeps callers apart."""

from dataclasses import dataclass
from enum import Enum, auto

from .caller import Caller, claim_members
from .graph import Argument, Missing, Parent
from .meanings import Found
from .resolved import Resolved
from .tenants import tenant_keys


class Blank(Enum):
    """What a parent without members does."""

    GIVES_NO_ROWS = auto()
    DOES_NOT_NARROW = auto()
    INHERITS = auto()  # it stands for all of its own values, under its own parents


@dataclass(frozen=True)
class Narrowing:
    argument: Argument  # the one whose source is narrowed
    so_far: Resolved
    caller: Caller
    is_check: bool  # a value that is not under the parents will be refused

    def by(self, parent: Parent) -> tuple[str, ...] | Blank:
        """The members, of which a row must have one."""
        if parent.claim:
            return claim_members(self.caller, parent.claim) or Blank.GIVES_NO_ROWS
        name = self.argument.parent_arguments.get(parent.name)
        if name is None:
            return _while_unset(parent)
        if name in self.so_far:
            return self._members(name) or Blank.GIVES_NO_ROWS
        if self._inherits(parent, name):
            return Blank.INHERITS
        return Blank.GIVES_NO_ROWS if self.is_tenant_key(name) else _while_unset(parent)

    def is_tenant_key(self, name: str) -> bool:
        return name in tenant_keys(self.so_far.ref, self.argument)

    def _members(self, name: str) -> tuple[str, ...]:
        assert self.argument.source
        meanings, members = self.so_far.meanings[name], self.so_far.values_of(name)
        if self.is_tenant_key(name) and not all(isinstance(each, Found) for each in meanings):
            return ()  # it is not one of the caller's own values
        if (unresolved := self.so_far.unresolved(name)) and self._takes_only_values(name):
            members = tuple(each.value for each in meanings if each not in unresolved)
        if members and self.argument.source.is_handler:
            return (self.so_far.texts[name],)  # a handler gets a list as one text
        return members

    def _takes_only_values(self, name: str) -> bool:
        """Otherwise, a parent's text that did not resolve narrows as it was typed."""
        assert self.argument.source
        ref = self.so_far.ref
        if self.is_check and any(above.name in self.so_far for above in ref.ancestors[name]):
            return True  # the text could be a value under other ancestors
        # A host would answer it with an error, which would hide that the parent is at fault.
        return self.argument.source.is_remote and ref.is_strict(ref.arguments[name])

    def _inherits(self, parent: Parent, name: str) -> bool:
        if parent.missing is Missing.INHERIT:
            return True
        ref = self.so_far.ref
        if self.is_tenant_key(name):
            return False  # a blank tenant key gives no rows, unless the file says `inherit`
        if not any(above in self.so_far for above in ref.reached_through(self.argument, name)):
            return False  # nothing is set that only this parent could pass on
        if parent.column is None or parent.is_placeholder:
            return False  # a placeholder may be written for just one value
        source = ref.arguments[name].source
        if source is None or not source.has_rows:
            return False
        return parent.inherits_by_default or (self.is_check and parent.optional)


def _while_unset(parent: Parent) -> Blank:
    return Blank.DOES_NOT_NARROW if parent.optional else Blank.GIVES_NO_ROWS
