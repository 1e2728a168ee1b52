"""`via`: the joins from a source's table to the table that holds a parent, from foreign keys."""

from collections.abc import Sequence
from dataclasses import dataclass

from mcp_typeahead.errors import SourceFailure

from .dialect import Session, Statement
from .relation import Relation

# For each column of a key, its name in the nearer table and in the farther one.
Join = list[tuple[str, str]]


@dataclass(frozen=True)
class Via:
    tables: Sequence[Relation]  # the source's own comes first
    joins: Sequence[Join]

    def column(self, name: str, step: int | None = None) -> str:
        """In the table at that step, by default the last."""
        step = len(self.joins) if step is None else step
        return f"typeahead_via{step}.{self.tables[0].dialect.quote(name)}"

    def leading_to(self, condition: str) -> str:
        """True for a row of the source's table from which a row with that condition is reached."""
        own = ", ".join(self.tables[0].column(near) for near, _ in self.joins[0])
        keys = ", ".join(self.column(far, 1) for _, far in self.joins[0])
        return f"({own}) IN (SELECT {keys} {self._from()} WHERE {condition})"

    def _from(self) -> str:
        sql = f"FROM {self.tables[1].qualified_table} AS typeahead_via1"
        for step, join in enumerate(self.joins[1:], 2):
            on = (f"{self.column(near, step - 1)} = {self.column(far, step)}" for near, far in join)
            table = self.tables[step].qualified_table
            sql += f" JOIN {table} AS typeahead_via{step} ON {' AND '.join(on)}"
        return sql


async def join_between(near: Relation, far: Relation, session: Session) -> Join:
    await far.describe(session)  # a misspelt table is not one without a key
    forward, backward = await _keys(near, far, session), await _keys(far, near, session)
    return only_join(near.table or "", far.table or "", forward, backward)


def only_join(near: str, far: str, forward: list[Join], backward: list[Join]) -> Join:
    """From the foreign keys of each table to the other."""
    joins = forward + [[(b, a) for a, b in key] for key in backward]
    if len(joins) != 1:
        between = f"between {near} and {far}"
        if not joins:
            raise SourceFailure(
                f"no foreign key leads {between}; list each table on the way in `via`, "
                "or write a `query` with the join"
            )
        keys = "; ".join(", ".join(f"{a} = {b}" for a, b in join) for join in joins)
        raise SourceFailure(
            f"{len(joins)} foreign keys lead {between} ({keys}), and `via` needs exactly one; "
            "write a `query` with the join"
        )
    return joins[0]


async def _keys(table: Relation, referred: Relation, session: Session) -> list[Join]:
    other = {f"other_{name}": part for name, part in referred.names.items()}
    keys: dict[object, Join] = {}
    statement = Statement(table.dialect.system.foreign_keys, table.names | other)
    for key, ours, theirs in await session.fetch(statement):
        keys.setdefault(key, []).append((ours, theirs))
    return list(keys.values())
