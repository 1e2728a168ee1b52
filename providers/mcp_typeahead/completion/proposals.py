"""The copy proposes, and the origin confirms: in one query, whatever was proposed."""

from collections.abc import Mapping, Sequence

from mcp_typeahead.search.answer import PAGE_SIZE, Answer, Item

from .copies.copied_rows import CopiedRows
from .meanings import Meaning
from .name_rules import NameRule
from .origin import Origin, Wanted
from .scope import Scope

VALUES_IN_A_QUERY = 1000  # the most that every database takes in `IN (…)`


async def confirmed_page(
    proposed: Answer, copied: CopiedRows, origin: Origin, scope: Scope
) -> Answer:
    """Without the rows that have left, and with the titles that the others have now."""
    behind = [await copied.value_behind(value) for value in proposed.values]
    now = await _items_now(behind, origin, scope)
    items = []
    for item, value in zip(proposed.items, behind, strict=True):
        if value in now:
            items.append(now[value] if value == item.value else item)
    is_counted = proposed.total is not None and not proposed.has_more
    return Answer(items, len(items) if is_counted else None, proposed.has_more)


async def widened_page(
    page: Answer, proposed: Answer, copied: CopiedRows, origin: Origin, scope: Scope
) -> Answer:
    """The origin's own page, together with the looser matches that only the copy can find.

    The order is the copy's, since that knows all tiers. Rows that it lacks keep their place.
    """
    on_page = {item.value: item for item in page.items}
    others = [value for value in proposed.values if value not in on_page]
    now = await _items_now(others, origin, scope)
    items = []
    for item in proposed.items:
        if item.value in on_page:
            items.append(on_page.pop(item.value))
        elif item.value in now and _is_as_copied(now[item.value], item, copied):
            items.append(now[item.value])
    for place, item in enumerate(page.items):
        if item.value in on_page:
            is_past_the_proposals = proposed.has_more and copied.has(item)
            items.insert(len(items) if is_past_the_proposals else place, item)
    if page.has_more:
        return Answer(items[:PAGE_SIZE], page.total, has_more=True)
    if proposed.has_more or len(items) > PAGE_SIZE:
        return Answer(items[:PAGE_SIZE], None, has_more=True)  # looser matches are not counted
    return Answer(items, len(items))


async def confirmed_values(proposed: Sequence[str], origin: Origin, scope: Scope) -> list[str]:
    kept: set[str] = set()
    for start in range(0, len(proposed), VALUES_IN_A_QUERY):
        kept.update(await _items_now(proposed[start : start + VALUES_IN_A_QUERY], origin, scope))
    return sorted(kept)


def wanted_for(proposed: Sequence[Meaning], rule: NameRule, can_fold: bool) -> Wanted:
    """The proposed rows, and any others that have the same names by now."""
    rows = [row for each in proposed for row in each.rows]
    values = {each.text for each in proposed} | {row.item.value for row in rows}
    if rule is NameRule.ONLY_VALUES:
        return Wanted(sorted(values))
    named = [each for each in proposed if not each.is_exact]
    typed = [each.text.strip() for each in named]
    names = set(typed)
    if rule is NameRule.FOR_MODELS:  # a value may have become another row's title
        names.update(each.text for each in proposed)
    for row in (row for each in named for row in each.rows):
        names.update(filter(None, (row.item.title, *row.aliases)))
    return Wanted(sorted(values), sorted(names), typed if can_fold else ())


def _is_as_copied(now: Item, proposed: Item, copied: CopiedRows) -> bool:
    """A row that has been renamed since the copy may not match any more."""
    return now.title == proposed.title or copied.has(now)


async def _items_now(values: Sequence[str], origin: Origin, scope: Scope) -> Mapping[str, Item]:
    if not values:
        return {}
    found = await origin.confirm(Wanted(values), scope)
    return {row.item.value: row.item for row in reversed(found.rows)}  # the best row comes first
