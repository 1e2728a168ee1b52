"""The statements that read one source's rows, on any database: all, the changed, or the named."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

from sqlalchemy import (
    FromClause,
    Select,
    and_,
    case,
    column,
    func,
    literal_column,
    or_,
    quoted_name,
    select,
    table,
    tuple_,
)

from mcp_typeahead.completion.columns import Columns
from mcp_typeahead.config.sql.lexer import DialectName, without_ending
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.origins.sql.live.dialect import Cells
from mcp_typeahead.origins.sql.live.relation import name_parts
from mcp_typeahead.origins.sql.live.statements import title_starts
from mcp_typeahead.origins.sql.live.via import Join

from .cells import TextsInPython, TextsInSql
from .statements import AnySelect, as_written

_ONE: Any = literal_column("1")
_EMPTY: Any = literal_column("''")


class SourceSelect:
    """`names` are all the columns of the table or query, and `columns` are spelled like them."""

    def __init__(
        self,
        dialect: DialectName,
        sql: tuple[str | None, str | None, str | None],  # `table`, `where` and `query`
        names: Sequence[str],
        columns: Columns,
        vias: Mapping[str, Sequence[tuple[str, Join]]],  # by parent: each table, and its join
        texts: TextsInSql | TextsInPython,
    ) -> None:
        self.columns, self.texts = columns, texts
        self.changed, self.key = "", list[str]()
        self._names = names
        name, where, query = sql
        self._query = as_written(query, dialect) if query else None
        self._where = [as_written(f"({without_ending(where, dialect)})", dialect)] if where else []
        # Some databases, such as SQL Server, refuse WITH and ORDER BY in a subquery.
        self._runs_as_written = bool(query) and isinstance(texts, TextsInPython)
        if self._query is None:
            self._rows = self._table(name or "", names)
        else:
            self._rows = self._query.columns(*self._columns(names)).subquery("typeahead_query")
        self._joined = self._rows
        self._parents = [
            self._join(vias[parent], each, f"typeahead_link{at}")
            if parent in vias
            else texts.text(self._rows.c[each])
            for at, (parent, each) in enumerate(columns.parents.items())
        ]

    def follow(self, changed: str, key: Sequence[str]) -> None:
        """Names the column of the stamps, and those that identify a row."""
        self.changed = self._spelled(changed, "index", "changed")
        self.key = [self._spelled(name, "index", "key") for name in key]

    def every_row(self) -> AnySelect:
        """Pass each batch of its result through `copied`."""
        if self._query is not None and self._runs_as_written:
            return self._query
        return self._select().where(*self._where)

    def copied(self, batch: Sequence[Cells]) -> Iterable[Cells]:
        if self._runs_as_written and isinstance(self.texts, TextsInPython):
            wanted = filter(None, [self.columns.rank, *self.columns.texts, *self.key])
            return self.texts.finished(batch, list(map(self._names.index, wanted)))
        return self.texts.finished(batch)

    def rows_named(self, values: Collection[str], names: Collection[str]) -> AnySelect | None:
        """May give more rows, by the database's collation. None if no row can match."""
        assert isinstance(self.texts, TextsInPython)  # a live dialect has `Statements.named_rows`
        columns, cell, among = self.columns, self._rows.c, self.texts.among
        titles = title_starts(names) if columns.title[1:] else names
        tests = among(cell[columns.value or ""], values)
        tests += [test for name in columns.title for test in among(cell[name], titles)]
        tests += [test for name in columns.aliases for test in among(cell[name], names)]
        return self._select().where(or_(*tests), *self._where) if tests else None

    def rows_under(self, parents: Mapping[str, Collection[str]]) -> AnySelect | None:
        """Narrowed by those parents that are plain columns. None if no row can match."""
        assert isinstance(self.texts, TextsInPython)
        tests = []
        for parent, members in parents.items():
            test = self.texts.among(self._rows.c[self.columns.parents[parent]], members)
            if not test:
                return None
            tests += test
        return self._select().where(*tests, *self._where)

    def rows_by_parent_cell(self, parent: str, limit: int) -> AnySelect:
        """Each text in the parent's column, with the number of its rows. For a live dialect."""
        cell = self._parents[list(self.columns.parents).index(parent)]
        filled = cell != _EMPTY, self.texts.text(self._rows.c[self.columns.value or ""]) != _EMPTY
        counts = select(cell, func.count()).select_from(self._joined).group_by(_ONE)
        return counts.where(*filled, *self._where).limit(limit)

    def any_cell(self, name: str) -> AnySelect:
        cell = self._rows.c[name]
        return select(cell).where(cell.is_not(None)).limit(1)

    # Polls ignore `where`, since a changed row may have left it.

    def highest_stamps(self, limit: int) -> AnySelect:
        stamps = self._of_rows(self.texts.stamp(self._steady, self.changed))
        return stamps.where(self._above(None)).order_by(self._stamp.desc()).limit(limit)

    def summary_above(self, floor: object) -> AnySelect:
        highest = self.texts.stamp(func.max(self._steady), self.changed)
        return self._of_rows(func.count(), highest).where(self._above(floor))

    def rows_above(self, floor: object, limit: int) -> AnySelect:
        """After each row's cells come its stamp, and whether it is within `where`."""
        above = self._above(floor)
        if self._query is not None:  # a join may give a key several rows, of which only one is new
            key = [self._rows.c[name] for name in self.key]
            keys = select(*key).where(above).correlate(None)
            above = (tuple_(*key) if key[1:] else key[0]).in_(keys) & self._above(None)
        is_within = case((self._where[0], _ONE)) if self._where else _ONE
        rows = self._select(self.texts.stamp(self._steady, self.changed), is_within)
        return rows.where(above).order_by(self._stamp.desc()).limit(limit)

    def key_counts(self) -> AnySelect:
        """Counts of the rows, their stamps, the rows that have a key, and the different keys."""
        key = [self._rows.c[name] for name in self.key]
        has_key = and_(*(cell.is_not(None) for cell in key))
        keys = select(*key).where(has_key, *self._where).distinct().subquery("typeahead_keys")
        different = select(func.count()).select_from(keys).scalar_subquery()
        counts = func.count(), func.count(self._stamp), func.count(case((has_key, _ONE)))
        return self._of_rows(*counts, different).where(*self._where)

    @property
    def _stamp(self) -> Any:
        return self._rows.c[self.changed]

    @property
    def _steady(self) -> Any:
        return self.texts.steady(self._stamp, self.changed)

    def _above(self, floor: object) -> Any:
        if floor is None:
            return self._stamp.is_not(None)
        return self.texts.above(self._stamp, floor, self.changed)

    def _select(self, *more: Any) -> Select[Any]:
        """The cells that `texts.finished` takes, then `more`."""
        columns, texts, cell = self.columns, self.texts, self._rows.c
        cells = [
            *texts.rank(cell[columns.rank] if columns.rank else None),
            texts.text(cell[columns.value or ""]),
            *texts.joined([cell[name] for name in columns.title]),
            *texts.joined([cell[name] for name in columns.description]),
            *(texts.text(cell[name]) for name in columns.searched),
            *self._parents,
            *(texts.text(cell[name]) for name in self.key),
        ]
        return select(*_labelled([*cells, *more])).select_from(self._joined)

    def _of_rows(self, *cells: Any) -> Select[Any]:
        return select(*_labelled(cells)).select_from(self._rows)

    def _join(self, path: Sequence[tuple[str, Join]], name: str, alias: str) -> Any:
        """Gives each row once for each parent that it reaches, and returns the parent's cell."""
        joins, steps = [join for _, join in path], list[FromClause]()
        for at, (step, join) in enumerate(path):
            onward = [near for near, _ in joins[at + 1]] if joins[at + 1 :] else [name]
            used = [*(far for _, far in join), *onward]
            steps.append(self._table(step, used).alias(f"typeahead_via{at}"))
        reached = steps[0]
        for (near, far), join in zip(pairwise(steps), joins[1:], strict=True):
            reached = reached.join(far, and_(*(near.c[a] == far.c[b] for a, b in join)))
        cells = [*(steps[0].c[far] for _, far in joins[0]), self.texts.text(steps[-1].c[name])]
        link = select(*_labelled(cells)).select_from(reached).distinct().subquery(alias)
        own = (self._rows.c[self._spelled(near)] for near, _ in joins[0])
        on = and_(*(ours == theirs for ours, theirs in zip(own, link.c, strict=False)))
        self._joined = self._joined.outerjoin(link, on)
        return link.c[len(cells) - 1]

    def _table(self, name: str, names: Iterable[str]) -> FromClause:
        *parts, bare = name_parts(name)
        schema = ".".join(parts)
        if isinstance(self.texts, TextsInSql):
            schema = quoted_name(".".join(map(self.texts.dialect.quote, parts)), quote=False)
        return table(self._name(bare), *self._columns(names), schema=schema or None)

    def _columns(self, names: Iterable[str]) -> list[Any]:
        return [column(self._name(name)) for name in dict.fromkeys(names)]

    def _name(self, name: str) -> str:
        """A live dialect quotes every name. Elsewhere, one in lower case is found in any case."""
        return quoted_name(name, quote=isinstance(self.texts, TextsInSql) or None)

    def _spelled(self, name: str, *key: str) -> str:
        try:
            return Columns(name).among(self._names).value or name
        except SourceFailure as failure:
            failure.key = key
            raise


def _labelled(cells: Iterable[Any]) -> list[Any]:
    return [cell.label(f"typeahead_{at}") for at, cell in enumerate(cells)]
