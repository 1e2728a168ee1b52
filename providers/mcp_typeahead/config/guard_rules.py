"""Refuses graphs through which one caller could reach another's rows."""

import re
from collections.abc import Iterable, Iterator, Mapping

from mcp_typeahead.completion.graph import CLAIM_PREFIX, Argument, Ref, SourceOutline, claim_in
from mcp_typeahead.completion.session_settings import ALL_CLAIMS
from mcp_typeahead.completion.tenants import all_tenant_keys, claims_behind, tenant_keys
from mcp_typeahead.errors import nearest

from .definitions import Config
from .mistakes import Problems
from .remote_model import IN_URL, FetchSpec, placeholder_in

HIDDEN_BY_HANDLER = "a handler shows us only one caller's rows"
_CLAIM_IN_TEXT = re.compile(r"(?:(?<!\w):|\{\s*|^(?=claim_\w+$))claim[-._](\w+)", re.MULTILINE)


def guard_problems(ref: Ref) -> Problems:
    for name, argument in ref.arguments.items():
        if claim_in(name) is not None:
            yield (name,), f'"{name}" is filled from the token and cannot be an argument; rename it'
        for parent in argument.bind:
            if claim_in(parent) is not None:
                yield (name, "bind", parent), f'"{parent}" comes from the token only; remove it'
        if argument.allow and name in ref.per_caller:
            problem = f'"{name}" is per-caller, and `allow` would let another caller\'s value pass'
            yield (
                (name, "allow"),
                f"{problem}; remove `allow`, and have the source list those values",
            )
        if name in ref.per_caller:
            yield from _unchecked_problems(argument)
        if name in argument.unless:
            yield (name, "unless"), "`unless` names other arguments; for its own texts, use `allow`"
        for problem in _key_problems(ref, argument):
            yield (name,), problem


def _unchecked_problems(argument: Argument) -> Problems:
    problem = f'"{argument.name}" is per-caller, so it must always be checked'
    if argument.unless:
        yield (argument.name, "unless"), f"{problem}; remove `unless`"
    if argument.passes_on_failure:
        yield (argument.name, "on_failure"), f"{problem}; give it `on_failure: refuse`"


def _key_problems(ref: Ref, argument: Argument) -> Iterator[str]:
    if argument.source is None:
        return
    keys, reader = tenant_keys(ref, argument), f'source "{argument.source.name}"'
    yield from shared_rows_problems(ref, keys, reader)
    for parent in argument.source.parents:
        if parent.is_only_in_get and argument.parent_arguments.get(parent.name) in keys:
            yield f"in {reader}, {only_in_get_problem(parent.name)}"


def idle_claim_problem(claim: str) -> str:
    return f":{claim} filters no rows; write `COLUMN = :{claim}`"


def only_in_get_problem(parent: str) -> str:
    return (
        f'only `get` has "{parent}", so the list would show every caller\'s rows; '
        "send it for the list too, or name its column in `depends_on`"
    )


def unfilled_claim_problems(spec: FetchSpec) -> Problems:
    """A claim that we would send as it is written. An API may ignore that, and give all rows."""
    texts = {
        "url": [IN_URL.sub("", spec.url.get_secret_value())] if spec.url else [],
        "headers": [text.get_secret_value() for text in spec.headers.values()],
        "with": [text for text in _texts_in(spec.with_) if not placeholder_in(text)],
    }
    for key, written in texts.items():
        for name in dict.fromkeys(_CLAIM_IN_TEXT.findall("\n".join(written))):
            claim = CLAIM_PREFIX + name
            advice = f'write {{{claim}}} in the URL, or ":{claim}" as a whole value in `with`'
            yield (key,), f"{claim} is not filled in there; {advice}"


def _texts_in(data: object) -> Iterator[str]:
    if isinstance(data, dict | list):
        for member in data.values() if isinstance(data, dict) else data:
            yield from _texts_in(member)
    elif isinstance(data, str):
        yield data


def unchecked_parent_problems(ref: Ref, sources: Mapping[str, SourceOutline]) -> Problems:
    """Free text in the place of a per-caller source lets a caller name another's row."""
    per_caller = _per_caller_sources(sources)
    for name, argument in ref.arguments.items():
        if name in ref.per_caller:
            continue
        for parent, filled_by in argument.parent_arguments.items():
            above = ref.arguments.get(filled_by)
            if parent in per_caller and above and above.source is None:
                problem = f'"{filled_by}" is free text, so "{name}" would show any caller\'s rows'
                yield (filled_by,), f'{problem}; give it the per-caller source "{parent}"'


def _per_caller_sources(sources: Mapping[str, SourceOutline]) -> set[str]:
    """Those with a claim, and those with a parent that is named after one of them."""
    found: set[str] = set()
    more = {name for name, source in sources.items() if source.has_claim}
    while more:
        found |= more
        more = {
            name
            for name, source in sources.items()
            if name not in found and any(parent.name in found for parent in source.parents)
        }
    return found


def misspelt_claim(parent: str) -> str | None:
    """`claim_tenant` for `claims_tenant`, `claimTenant`, `tenant_claim` and their like."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", parent).lower())
    others = [word for word in words if not nearest(word, ["claim"], likeness=0.8)]
    if others and others != words:
        return CLAIM_PREFIX + "_".join(others)
    return None


def sources_of_tenant_keys(config: Config) -> Iterator[str]:
    for definition in config.refs:
        ref = definition.ref
        if ref.cycle():
            continue
        for key in all_tenant_keys(ref):
            if source := ref.arguments[key].source:
                yield source.name


def repeat_problem(value: str) -> str:
    return (
        f'"{value}" repeats, so callers could see each other\'s rows below it; '
        "suggest a key, or give what depends on it a claim_ parent too"
    )


def shared_rows_problems(ref: Ref, keys: Iterable[str], reader: str) -> Iterator[str]:
    for name in sorted(keys):
        source = ref.arguments[name].source
        if source is None or (source.unique and not source.rows_hidden_by):
            continue
        named = sorted(claims_behind(ref, name) - {ALL_CLAIMS})
        claims = " or ".join(CLAIM_PREFIX + claim for claim in named)
        claims = claims or "a claim_ parent, and name that claim in `session`"
        problem = (
            f'{reader} depends on the per-caller "{name}", so two callers with an equal value '
            f"would share its rows; filter it by {claims} too"
        )
        if source.rows_hidden_by:
            yield f"{problem}. `unique` cannot stand in for that, since {source.rows_hidden_by}"
        else:
            advice = f'add `unique: true` to source "{source.name}"'
            yield f"{problem}, or, if no value repeats across callers, {advice}"
