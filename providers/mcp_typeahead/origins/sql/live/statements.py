"""The statements of one source. The database matches, groups and orders; we only bind."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property, partial

from mcp_typeahead.completion.scope import MAX_INHERITED_VALUES, Parents
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.search.answer import FETCH_SIZE
from mcp_typeahead.search.text.keys import KeyKind
from mcp_typeahead.search.text.tiers import Match, Matching

from .conditions import MATCHED_TITLE, Conditions
from .dialect import Session, SqlType, Statement
from .key_columns import KeyColumn
from .key_ranges import VALUE_KEY
from .selection import Selected, Selection

LEADING_ROWS = 1000
MOST_NAMED_ROWS = 1000
_MOST_SORTED_ROWS = 10_000


def title_starts(titles: Collection[str]) -> list[str]:
    """A title of several columns starts with the first that is not empty. That holds one of these."""
    ends = ((title, at) for title in titles for at, c in enumerate(f"{title} ") if c == " ")
    return sorted({title[:at] for title, at in ends if at})


class Statements:
    """`typed` is folded text. A page has the columns value, title and description, or value alone."""

    def __init__(self, selection: Selection, matching: Matching, unique: bool) -> None:
        self.selection = selection
        self.relation = relation = selection.relation
        self.info = selection.info
        self.columns = columns = selection.columns
        if columns.rank and self.type_of(columns.rank).is_text:
            raise SourceFailure(
                f'"{columns.rank}" holds text; rank by a number or a date', key=("rank",)
            )
        for name in columns.texts:
            if problem := self.type_of(name).problem:
                raise SourceFailure(f'"{name}" {problem}')
        self._dialect = relation.dialect
        self.unique = unique or selection.value_facts.is_unique
        self.key_ranges = self._dialect.key_ranges(selection.value.type)
        self.name_columns = [*columns.title, *columns.aliases]
        self._searched = [f"alias_{number + 1}" for number in range(len(columns.searched))]
        self._aliases = self._searched[: len(columns.aliases)]
        self._conditions = Conditions(
            self._dialect,
            matching,
            bool(columns.title),
            self._aliases,
            self._searched,
            self.key_ranges,
        )
        self._is_rich = bool(columns.title or columns.description)
        self._folded = self._dialect.fold("value")
        self.orders_by_title = matching.by_title and bool(columns.title)
        self._folded_title = self._dialect.fold("coalesce(title, value)")
        order = [self._highest_first("row_rank")] if columns.rank else []
        order += [self._folded_title] if self.orders_by_title else []
        order += map(self._dialect.nulls_last, ["title", "description"])
        self._best_row_first = ", ".join(order)
        self.text_cells = [
            "value",
            *(["title", "description"] if self._is_rich else ["NULL"] * 2),
            *self._searched,
        ]
        # Under `smart`: the best tiers alone, in an order that the advised indexes can serve.
        self.by_prefix = self
        if matching.mode is Match.SMART:
            narrower = replace(matching, mode=Match.PREFIX, by_title=columns.order_by == "title")
            self.by_prefix = Statements(selection, narrower, unique)
            self.by_prefix._best_row_first = self._best_row_first  # so a value has one title

    def type_of(self, column: str | None) -> SqlType:
        return self.info.types.get(column or "", SqlType())

    async def named_rows(
        self,
        session: Session,
        rows: Selected,
        values: Sequence[str],
        names: Sequence[str],
        folds: Sequence[str],
    ) -> Statement:
        """The rows with one of these values, stored names or folded names.

        Each has its value, title, description and aliases. Values and stored names are looked up
        one column at a time, so that a plain index on each column can find them.
        """
        dialect, parameters, parts = self._dialect, dict(rows.parameters), []
        if values := await self.selection.value.possible(values, session):
            test, its_parameter = self.selection.value.among(values, KeyKind.TEXT, "wanted")
            parts.append(self._best_rows(self._selected(rows, test), len(values)))
            parameters |= its_parameter
        title = self.columns.title
        for number, name in enumerate(self.name_columns):
            column = KeyColumn(
                dialect, self.relation.column(name), self.type_of(name), KeyKind.TEXT
            )
            is_part = len(title) > 1 and number < len(title)
            if texts := await column.possible(title_starts(names) if is_part else names, session):
                test, its_parameter = column.among(texts, KeyKind.TEXT, f"names{number}")
                if is_part:
                    titles = dialect.members("titles", None)
                    test += f" AND {dialect.among(self._joined(title), titles)}"
                    parameters["titles"] = dialect.list_parameter(names)
                numbered = enumerate(self._aliases, len(title))
                aliases = [alias if at == number else "NULL" for at, alias in numbered]
                parts.append(self._by_name(self._selected(rows, test), aliases))
                parameters |= its_parameter
        if folds:
            spells = partial(self._conditions.spells, len(folds) > 1)
            # Aliases that do not match are blanked, so that the rows of one value become one.
            aliases = [f"CASE WHEN {spells(alias)} THEN {alias} END" for alias in self._aliases]
            parts.append(self._by_name(self._selected(rows), aliases, spells()))
            parameters |= self._conditions.parameters(folds[0])
            parameters["texts"] = dialect.list_parameter(folds)
        selects = (f"SELECT * FROM ({part}) AS typeahead_part{n}" for n, part in enumerate(parts))
        return Statement("\nUNION ALL ".join(selects), parameters, "Confirmation")

    def loosely_named_rows(
        self, folded: str, rows: Selected, *, start: str = "", by_value: bool = True
    ) -> Statement:
        """Like `named_rows`, for names that may differ from the text in spaces and punctuation.

        If all such names have a `start`, an index can find them.
        """
        resembles = partial(self._conditions.resembles, has_start=bool(start))
        names = ["value"] if by_value else []
        names += [MATCHED_TITLE] if self.columns.title else []
        aliases = [f"CASE WHEN {resembles([alias])} THEN {alias} END" for alias in self._aliases]
        sql = self._by_name(self._selected(rows), aliases, resembles(names + self._aliases))
        return Statement(sql, self._conditions.loose_parameters(folded, start) | rows.parameters)

    def _best_rows(self, selected: str, most: int) -> str:
        texts = "title, description" if self._is_rich else "NULL AS title, NULL AS description"
        cells = ", ".join(["value", texts, *(f"NULL AS {alias}" for alias in self._aliases)])
        if self.unique or not self._is_rich:
            return f"SELECT DISTINCT {cells} FROM ({selected}) AS typeahead_rows LIMIT {most}"
        place = f"row_number() OVER (PARTITION BY value ORDER BY {self._best_row_first})"
        numbered = f"SELECT typeahead_rows.*, {place} AS place FROM ({selected}) AS typeahead_rows"
        return f"SELECT {cells} FROM ({numbered}) AS typeahead_best WHERE place = 1"

    def _by_name(self, selected: str, aliases: Sequence[str], test: str = "true") -> str:
        texts = "title, min(description)" if self._is_rich else "NULL AS title, NULL"
        named = [f"{sql} AS name_{number}" for number, sql in enumerate(aliases)]
        groups = ["value", *(["title"] if self._is_rich else [])]
        groups += [f"name_{number}" for number, sql in enumerate(aliases) if sql != "NULL"]
        return (
            f"SELECT {', '.join(['value', f'{texts} AS description', *named])} "
            f"FROM ({selected}) AS typeahead_rows WHERE {test} "
            f"GROUP BY {', '.join(groups)} LIMIT {MOST_NAMED_ROWS + 1}"
        )

    def page(self, typed: str, rows: Selected) -> Statement:
        page = self.over_rows(typed, rows, self._suggestions(typed, rows, "typeahead_rows"))
        return page._replace(purpose="Page of words" if self.by_prefix is not self else "Page")

    def leading_page(self, typed: str, rows: Selected) -> Statement | None:
        """For empty text, the page among the highest-ranked rows. If it is full, it is the page.

        Every client starts with empty text, and this avoids grouping the whole table for it.
        """
        if typed:
            return None
        if not self.columns.rank:
            return self._page_of_first_keys(rows)
        floor = (
            "SELECT row_rank FROM typeahead_rows WHERE row_rank IS NOT NULL "
            f"ORDER BY row_rank DESC LIMIT 1 OFFSET {LEADING_ROWS}"
        )
        lowest = f"coalesce(({floor}), (SELECT min(row_rank) FROM typeahead_rows))"
        leading = f"typeahead_leading AS (SELECT * FROM typeahead_rows WHERE row_rank >= {lowest})"
        page = self._suggestions(typed, rows, "typeahead_leading")
        statement = self.over_rows(typed, rows, f", {leading}\n{page}")
        return statement._replace(purpose="Page among the highest-ranked rows")

    def _page_of_first_keys(self, rows: Selected) -> Statement | None:
        is_indexed = self.selection.value_facts.has_ranges_indexed
        if not self.key_ranges or not is_indexed or self.orders_by_title:
            return None
        is_first = f"{VALUE_KEY} = ANY(ARRAY({self.key_ranges.first_keys(FETCH_SIZE)}))"
        # Going by the key would pass the rows of every other parent, so a few are just sorted.
        leading = f"""typeahead_size AS MATERIALIZED (
SELECT EXISTS (SELECT 1 FROM typeahead_rows OFFSET {_MOST_SORTED_ROWS}) AS is_large),
typeahead_leading AS (
SELECT * FROM typeahead_rows WHERE NOT (SELECT is_large FROM typeahead_size)
UNION ALL SELECT * FROM typeahead_rows WHERE (SELECT is_large FROM typeahead_size)
AND {is_first})"""
        page = self._suggestions("", rows, "typeahead_leading")
        statement = self.over_rows("", rows, f", {leading}\n{page}")
        return statement._replace(purpose="Page among the first keys")

    def count(self, typed: str, rows: Selected) -> Statement:
        distinct = "" if self._is_unique(rows) else "DISTINCT "
        values = f"SELECT {distinct}value FROM typeahead_rows WHERE {self._matches(typed)}"
        select = f"SELECT count(*) FROM ({values}) AS typeahead_matches"
        return self.over_rows(typed, rows, select)._replace(purpose="Count")

    def all_values(self, rows: Selected) -> Statement:
        select = f"SELECT DISTINCT value FROM typeahead_rows LIMIT {MAX_INHERITED_VALUES + 1}"
        return self.over_rows("", rows, select)

    def repeated_value(self, parents: Parents | None) -> Statement:
        """Any value that breaks `unique`: under these placeholders, or with None for any caller."""
        select = "SELECT value FROM typeahead_rows GROUP BY value HAVING count(*) > 1 LIMIT 1"
        of_all = Selected([self.selection.relation.for_every_caller], {})
        rows = of_all if parents is None else self.selection.bound(parents)
        return self.over_rows("", rows, select)

    def _suggestions(self, typed: str, selected: Selected, rows: str) -> str:
        matches = self._matches(typed)
        tier = self._conditions.tier(typed, is_match=True) if typed else None
        rank = "row_rank" if self.columns.rank else None
        if self._is_unique(selected):
            cells = "value, title, description" if self._is_rich else "value"
            return f"SELECT {cells} FROM {rows}\nWHERE {matches}\n{self._first(tier, rank)}"
        if typed and (self.columns.title or self._searched):
            # A value's rank may come from a row whose own title or alias does not match.
            matches = self._dialect.value_among(f"{rows} WHERE {matches}")
            tier = f"min({self._conditions.tier(typed, is_match=False)})"
        if self.orders_by_title:
            return self._suggestions_by_title(rows, matches, tier, rank)
        rank = rank and "max(row_rank)"
        # With nothing else to sort by, groups in the order of an index on the fold can stop early.
        groups = "value" if tier or rank else f"{self._folded}, value"
        values = f"FROM {rows}\nWHERE {matches}\nGROUP BY {groups}\n{self._first(tier, rank)}"
        if not self._is_rich:
            return f"SELECT value {values}"
        on_page = self._dialect.value_among("typeahead_page")
        return f""", typeahead_page AS {self._hint("MATERIALIZED")}(
SELECT value, {tier or 0} AS tier, {rank or 0} AS top_rank {values}),
typeahead_best AS {self._hint("MATERIALIZED")}(
SELECT value, title, description,
row_number() OVER (PARTITION BY value ORDER BY {self._best_row_first}) AS place
FROM {rows} WHERE {on_page})
SELECT value, title, description FROM typeahead_page JOIN typeahead_best USING (value)
WHERE place = 1
{self._first("tier", "top_rank")}"""

    def _suggestions_by_title(
        self, rows: str, matches: str, best_tier: str | None, rank: str | None
    ) -> str:
        """A value's place depends on its first row, so that is found before the page is cut."""
        cells = ["value, title, description", rank]
        cells.append(best_tier and f"{best_tier} OVER (PARTITION BY value) AS tier")
        return f"""SELECT value, title, description FROM (
SELECT {", ".join(filter(None, cells))},
row_number() OVER (PARTITION BY value ORDER BY {self._best_row_first}) AS place
FROM {rows} WHERE {matches}) AS typeahead_best
WHERE place = 1
{self._first(best_tier and "tier", rank)}"""

    def _first(self, tier: str | None, rank: str | None) -> str:
        title = self._folded_title if self.orders_by_title else None
        keys = [tier, rank and self._highest_first(rank), title, self._folded, "value"]
        return f"ORDER BY {', '.join(filter(None, keys))}\nLIMIT {FETCH_SIZE}"

    def _highest_first(self, rank: str) -> str:
        return self._dialect.nulls_last(rank, descending=True)

    def _matches(self, typed: str) -> str:
        return self._conditions.matches(typed) if typed else "true"

    def _is_unique(self, rows: Selected) -> bool:
        return self.unique and len(rows.branches) == 1  # branches may share a row

    def over_rows(self, typed: str, rows: Selected, select: str) -> Statement:
        """Put `typeahead_rows` before a SELECT, or before a comma and more WITH clauses."""
        # Where the value itself must match some text, it is not empty.
        may_be_empty = not typed or self.columns.title or self._searched
        body = self._selected(rows, None if may_be_empty else "true")
        return Statement(
            f"WITH typeahead_rows AS {self._hint('NOT MATERIALIZED')}(\n  {body})\n{select}",
            self._conditions.parameters(typed) | rows.parameters,
        )

    def _selected(self, rows: Selected, test: str | None = None) -> str:
        test = test or self._has_value
        branches = (f"SELECT {self._cells}\n  {branch}\n  AND {test}" for branch in rows.branches)
        return "\n  UNION ALL ".join(branches)

    def _hint(self, words: str) -> str:
        return f"{words} " if self._dialect.has_materialized else ""

    @property
    def _has_value(self) -> str:
        if self.key_ranges and self.selection.value_facts.is_never_null:
            return "true"  # so an index without the value can count rows
        return f"{self._text(self.columns.value)} <> ''"

    @cached_property
    def _cells(self) -> str:
        columns = self.columns
        optional = (
            {"title": columns.title, "description": columns.description} if self._is_rich else {}
        )
        cells = [f"{self._text(columns.value)} AS value"]
        cells += [
            f"nullif({self._joined(parts)}, '') AS {name}" for name, parts in optional.items()
        ]
        if columns.title:
            cells.append(f"{self._joined(columns.title)} AS {MATCHED_TITLE}")
        searched = zip(columns.searched, self._searched, strict=True)
        cells += [f"{self._text(column)} AS {alias}" for column, alias in searched]
        if self.key_ranges:
            cells.append(f"{self.selection.value.sql} AS {VALUE_KEY}")
        if columns.rank:
            cells.append(f"{self.relation.column(columns.rank)} AS row_rank")
        return ", ".join(cells)

    def _text(self, column: str | None) -> str:
        return self._dialect.text(self.relation.column(column) if column else "NULL")

    def _joined(self, columns: Sequence[str]) -> str:
        return self._dialect.joined([self.relation.column(column) for column in columns])
