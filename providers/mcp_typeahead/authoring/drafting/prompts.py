"""Decides on the prompts: each leads down a chain of parents to one source."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from graphlib import TopologicalSorter

from mcp_typeahead.authoring.naming import free_name

from .columns import is_stamp
from .sources import DraftSource, Link

MAX_ARGUMENTS = 8  # beside the longest chain, parents are added up to this many arguments
MAX_CHAIN = 10  # each blank argument in a chain nests one more subquery


@dataclass(eq=False)
class DraftArgument:
    name: str
    source: DraftSource
    path: tuple[Link, ...] = ()  # from the prompt's last argument up to this one
    child: "DraftArgument | None" = None  # the one before it on that path
    prefix: str = ""  # for its parents' names: `origin_country` and `destination_country`
    parents: dict[str, "DraftArgument"] = field(default_factory=dict)  # by the link's name


@dataclass(frozen=True)
class DraftPrompt:
    name: str
    arguments: list[DraftArgument]  # parents first
    by: str | None = None  # the one parent that it is about


def draft_prompts(sources: list[DraftSource]) -> list[DraftPrompt]:
    """Every source is in some prompt, and so is every link."""
    prompts: dict[str, DraftPrompt] = {}

    def add(source: DraftSource, links: list[str], by: str | None = None) -> DraftArgument:
        name = free_name([f"find_{source.name}" + (f"_by_{by}" if by else "")], prompts)
        prompts[name] = DraftPrompt(name, _arguments(source, links), by)
        return prompts[name].arguments[-1]

    parents = {link.parent for source in sources for link in source.links.values()}
    for source in sources:
        usual = [name for name, link in source.links.items() if _is_usual(link)]
        covered = add(source, usual).parents if usual or source not in parents else {}
        for name in source.links:
            if name not in covered:
                add(source, [name], by=name)
    return list(prompts.values())


def _is_usual(link: Link) -> bool:
    return not (link.is_many_to_many or is_stamp(link.column))


def _arguments(source: DraftSource, links: list[str]) -> list[DraftArgument]:
    found = _ancestors(source, links)
    kept: set[DraftArgument] = set()
    deepest: DraftArgument | None = max(found, key=lambda argument: len(argument.path))
    while deepest:
        kept.add(deepest)
        deepest = deepest.child
    for argument in found:
        if len(kept) < MAX_ARGUMENTS and argument.child in kept:
            kept.add(argument)
    for argument in found:  # a part of a composite key means nothing without the others
        for name, above in argument.parents.items() if argument in kept else ():
            if above in kept:
                shared = argument.source.links[name].shared
                kept.update(above.parents[each] for each in shared if each in above.parents)
    for argument in kept:
        argument.parents = {n: above for n, above in argument.parents.items() if above in kept}
    return list(_in_form_order(found[0], set()))


def _in_form_order(argument: DraftArgument, seen: set[DraftArgument]) -> Iterator[DraftArgument]:
    """Parents first, with each chain in one piece."""
    seen.add(argument)
    for above in argument.parents.values():
        if above not in seen:
            yield from _in_form_order(above, seen)
    yield argument


def _ancestors(source: DraftSource, first_links: list[str]) -> list[DraftArgument]:
    """The source's own argument, and then all that can narrow it, nearest first."""
    found = [DraftArgument(source.name, source)]
    by_name = {source.name: found[0]}
    for argument in found:
        links = argument.source.links
        names = [n for n in links if _is_usual(links[n])] if argument.path else first_links
        for name in names if len(argument.path) < MAX_CHAIN - 1 else ():
            if name in argument.parents:
                continue
            link, wish = links[name], argument.prefix + name
            above, path = by_name.get(wish), (*argument.path, link)
            if not above or above.source is not link.parent:
                has_twin = sum(links[other].parent is link.parent for other in names) > 1
                free = free_name([wish, f"{argument.name}_{name}"], by_name)
                prefix = f"{name}_" if has_twin else argument.prefix
                above = by_name[free] = DraftArgument(free, link.parent, path, argument, prefix)
                found.append(above)
            elif _lead_apart(source, path, above.path):
                continue
            argument.parents[name] = above
            for theirs, ours in link.shared.items():
                if ours in argument.parents:
                    above.parents.setdefault(theirs, argument.parents[ours])
    return found


def _lead_apart(source: DraftSource, one: tuple[Link, ...], other: tuple[Link, ...]) -> bool:
    """Whether two paths to a table end in different rows, as far as the samples show.

    A task's team is also its project's team, so one argument sets both. A customer's address is
    not their store's address.
    """
    ends = zip(_ends(source, one), _ends(source, other), strict=True)
    return any(ours and theirs and ours != theirs for ours, theirs in ends)


def _ends(source: DraftSource, path: tuple[Link, ...]) -> list[str | None]:
    """For each sampled row, the value that the path leads to, where it is known."""
    rows, values = source.table.sample, list[str | None]()
    for link in path:
        values = [None if link.via else row.get(link.column) for row in rows]
        sample = link.parent.table.sample if link.parent.is_unique else []
        by_value = {row.get(link.parent.value): row for row in sample}
        rows = [by_value.get(value, {}) for value in values]
    return values


def parents_first(sources: Iterable[DraftSource]) -> list[DraftSource]:
    graph = {source: [link.parent for link in source.links.values()] for source in sources}
    return list(TopologicalSorter(graph).static_order())
