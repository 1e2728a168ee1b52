"""Finds the rows that no value of their parent reaches, as after a misspelling in a file."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from mcp_typeahead.completion.scope import MAX_INHERITED_VALUES, Scope
from mcp_typeahead.concurrency.threads import in_daemon_thread
from mcp_typeahead.config.definitions import SourceDefinition
from mcp_typeahead.config.mistakes import Mistake
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.origins.sql.live.pool import COMMAND_TIMEOUT
from mcp_typeahead.origins.sql.rows import DatabaseRows
from mcp_typeahead.project.project import Project
from mcp_typeahead.search.text.keys import KeyKind, without_case_width_or_padding

_EXAMPLES = 3
_MOST_ROWS_READ = 1_000_000


async def orphan_warnings(project: Project, source: SourceDefinition) -> list[Mistake]:
    """Rows with an empty cell have no parent on purpose, and are not counted."""
    warnings = []
    for parent, above in dict.fromkeys(_parents_with_rows(project, source)):
        with suppress(SourceFailure):  # the parent's own check reports that
            if orphans := await _orphans(project, source, parent, above):
                examples = ", ".join(f'"{cell}"' for cell, _ in orphans.most_common(_EXAMPLES))
                problem = (
                    f'no value of source "{above}" reaches {orphans.total():,} of its rows; '
                    f"correct their {source.columns.parents[parent]}, or add the values"
                )
                failure = SourceFailure(problem, detail=examples, key=("depends_on", parent))
                warnings.append(source.mistake_for(failure))
    return warnings


def _parents_with_rows(project: Project, source: SourceDefinition) -> Iterator[tuple[str, str]]:
    """Each parent, with a source that fills it in some prompt. Placeholders hide some rows."""
    for ref in project.catalog.refs.values():
        for argument in ref.arguments.values():
            for parent, name in argument.parent_arguments.items():
                above = ref.arguments[name].source if name in ref.arguments else None
                is_readable = above and above.has_rows and above.name in project.sources
                if argument.source != source.outline or not (above and is_readable):
                    continue
                if all(each.column for each in (*above.parents, *source.outline.parents)):
                    yield parent, above.name


async def _orphans(
    project: Project, source: SourceDefinition, parent: str, above: str
) -> Counter[str]:
    await project.sources[above].source.ready()
    scope = Scope({}, time.monotonic() + COMMAND_TIMEOUT, may_be_old=True)
    values = await project.catalog.sources[above].values(scope)
    if len(values) > MAX_INHERITED_VALUES:
        return Counter()
    cells, kind = await _rows_by_cell(project, source, parent)
    if (of_parent := project.sources[above].source.value_kind).is_case_blind:
        kind = of_parent
    reached = set(map(kind.normal, values))
    spellings = Counter(map(without_case_width_or_padding, values))

    def is_reached(cell: str) -> bool:
        is_other_spelling = spellings[without_case_width_or_padding(cell)] == 1
        return kind.normal(cell) in reached or (source.outline.is_file and is_other_spelling)

    return Counter({cell: count for cell, count in cells.items() if not is_reached(cell)})


async def _rows_by_cell(
    project: Project, source: SourceDefinition, parent: str
) -> tuple[Counter[str], KeyKind]:
    rows = project.sources[source.name].origin
    assert rows
    if isinstance(rows, DatabaseRows):
        counts = await rows.fetch(lambda sql: sql.rows_by_parent_cell(parent, MAX_INHERITED_VALUES))
        return Counter({row[0]: row[1] for row in counts}), rows.key_kinds()[parent]
    at = list(source.columns.parents).index(parent)
    cells = (cell for row in rows.stream() if row.value and (cell := row.parents[at]))
    counted = await in_daemon_thread(lambda: Counter(islice(cells, _MOST_ROWS_READ)))
    return counted, rows.key_kinds().get(parent, KeyKind.TEXT)
