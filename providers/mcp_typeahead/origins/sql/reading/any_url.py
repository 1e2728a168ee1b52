"""Any database for which SQLAlchemy has a driver. No session can be made read-only in a portable
way, so we never commit.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from sqlalchemy import CHAR, NCHAR, Connection, Engine, create_engine, inspect
from sqlalchemy.exc import NoSuchTableError, SQLAlchemyError

from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.origins.sql.live.dialect import BATCH_ROWS, Unreachable
from mcp_typeahead.origins.sql.live.via import Join

from .base import IndexOnlyDatabase, Reading
from .statements import AnySelect, table_called


class AnyDatabase(IndexOnlyDatabase):
    @contextmanager
    def reading(self, select: AnySelect, deadline: float) -> Iterator[Reading]:
        with (
            self.connection() as connection,
            connection.execution_options(yield_per=BATCH_ROWS).execute(select) as result,
        ):
            yield Reading(list(result.keys()), result.partitions(BATCH_ROWS))

    def primary_key(self, table: str) -> list[str]:
        named = table_called(table)
        with self.connection() as connection:
            return inspect(connection).get_pk_constraint(named.name, named.schema)[
                "constrained_columns"
            ]

    def foreign_keys(self, table: str, referred: str) -> list[Join]:
        named, other = table_called(table), table_called(referred).name.lower()
        with self.connection() as connection:
            return [
                list(zip(key["constrained_columns"], key["referred_columns"], strict=True))
                for key in inspect(connection).get_foreign_keys(named.name, named.schema)
                if key["referred_table"].lower() == other
            ]

    def padded_columns(self, table: str) -> set[str]:
        named = table_called(table)
        with self.connection() as connection:
            try:
                columns = inspect(connection).get_columns(named.name, named.schema)
            except (NoSuchTableError, NotImplementedError):  # a synonym, say
                return set()
        return {c["name"].lower() for c in columns if isinstance(c["type"], CHAR | NCHAR)}

    def disconnect(self) -> None:
        if engine := self.__dict__.pop("_engine", None):
            engine.dispose()

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        try:
            connection = self._engine.connect()
        except Exception as error:  # noqa: BLE001 (an unknown driver can raise anything)
            raise Unreachable(
                f"cannot connect to {self.address}", detail=self._words(error)
            ) from None
        try:
            with connection:  # which rolls back
                yield connection
        except SQLAlchemyError as error:
            raise SourceFailure(
                "the database refused the query", detail=self._words(error)
            ) from None

    @cached_property
    def _engine(self) -> Engine:
        return create_engine(self.address.url, pool_pre_ping=True)

    def _words(self, error: Exception) -> str:
        """We cannot know what a driver's message quotes, so it is only a detail."""
        words = " ".join(str(getattr(error, "orig", None) or error).split())
        return words.replace(self.address.url.password or "\0", "***")
