"""An explanation as lines of text, for the terminal and for the page."""

from collections.abc import Iterator

from mcp_typeahead.completion.scope import Scope
from mcp_typeahead.printing import answer_lines, duration, how_many

from .explain import Explanation, Step

_VALUES_SHOWN = 10


def explanation_lines(explanation: Explanation) -> Iterator[str]:
    source, scope, answer = explanation.source, explanation.scope, explanation.answer
    yield f"Source: {source.name}, a {source.kind} source at {source.origin}"
    if scope is None:
        needed = ", ".join(parent.name for parent in source.outline.parents if not parent.optional)
        yield f"Nothing is asked, since a parent is unset or unresolved. It needs: {needed}"
        return
    for parent in source.outline.parents:
        via = f", via {', '.join(parent.via)}" if parent.via else ""
        yield f"Parent: {parent.name} = {_members(scope, parent.name)}{via}"
    if scope.without:
        yield f"Left out, as they are in the list: {', '.join(map(repr, scope.without))}"
    if explanation.index_file:
        yield f"Index: {explanation.index_file}, {duration(explanation.index_age)} old"
    elif source.spec.index:
        yield "Index: none yet, so the database answers. Run `typeahead index build`."
    for step in explanation.steps:
        yield from _step_lines(step)
    if not explanation.failure:
        yield from ("", f"Answer: {how_many(answer)} in {duration(explanation.seconds)}")
        yield from (f"  {line}" for line in answer_lines(answer)[:_VALUES_SHOWN])


def _step_lines(step: Step) -> Iterator[str]:
    yield ""
    yield f"{step.purpose}: {'not needed' if step.seconds is None else duration(step.seconds)}"
    yield from (f"  {line}" for line in step.statement.sql.expandtabs().splitlines())
    yield from (f"  :{name} = {value!r}" for name, value in step.statement.parameters.items())
    yield "  Plan:"
    yield from (f"    {line if len(line) < 160 else line[:159] + '…'}" for line in step.plan)


def _members(scope: Scope, parent: str) -> str:
    if inherited := scope.inherited.get(parent):
        above = inherited.scope
        under = (f"{name} = {_members(above, name)}" for name in [*above.parents, *above.inherited])
        return f"any of {inherited.name} under {' and '.join(under)}"
    members = scope.parents.get(parent, ())
    more = f", of {len(members):,} in all" if members[_VALUES_SHOWN:] else ""
    return " or ".join(map(repr, members[:_VALUES_SHOWN])) + more or "(unset)"
