"""The rule that keeps tenants apart.

A source or query with a `claim_` parent filters its rows by the caller's token. One without that
claim is kept to the caller's rows only by its per-caller parents: the orders of a customer, say, where
the customers are filtered by tenant. Such a parent is a *tenant key*. Two things must hold for it:

- Its value is one that its own source offers to this caller. `Resolver` verifies that.
- No two tenants have the same value. A file must promise that with `unique`, and a value that
  repeats all the same is refused. So its source must show us the rows of all tenants.

A claim in a database's `session` counts as a claim of every source and query there.
"""

from collections.abc import Collection, Iterable, Set

from mcp_typeahead.errors import RequestError

from .graph import Argument, Ref, claim_in
from .session_settings import ALL_CLAIMS


def tenant_keys(ref: Ref, argument: Argument) -> frozenset[str]:
    """The arguments that alone keep this argument's source to the caller's rows."""
    if argument.source is None:
        return frozenset()
    return _keys_among(ref, argument.parent_arguments.values(), argument.source.claims)


def tenant_keys_of_query(ref: Ref, placeholders: Collection[str]) -> frozenset[str]:
    """The same, for the query of a resource or tool."""
    claims = ref.session_claims.union(filter(None, map(claim_in, placeholders)))
    return _keys_among(ref, placeholders, claims)


def _keys_among(ref: Ref, parents: Iterable[str], own_claims: Set[str]) -> frozenset[str]:
    """An unrelated claim is no help: a filter by region still mixes that region's tenants."""
    if ALL_CLAIMS in own_claims:
        return frozenset()
    per_caller = ref.per_caller.intersection(parents)
    if not own_claims:
        return per_caller
    return frozenset(name for name in per_caller if own_claims.isdisjoint(claims_behind(ref, name)))


def claims_behind(ref: Ref, name: str) -> set[str]:
    """The claims that make this argument per-caller."""
    arguments = (ref.arguments[name], *ref.ancestors[name])
    return {claim for each in arguments if each.source for claim in each.source.claims}


def exact_in_query(ref: Ref, placeholders: Collection[str]) -> frozenset[str]:
    """The placeholders that keep callers apart."""
    return tenant_keys_of_query(ref, placeholders).union(filter(claim_in, placeholders))


def all_tenant_keys(ref: Ref) -> frozenset[str]:
    of_sources = (tenant_keys(ref, argument) for argument in ref.arguments.values())
    return tenant_keys_of_query(ref, ref.placeholders).union(*of_sources)


def require_guards(ref: Ref, needed: frozenset[str], given: Collection[str]) -> None:
    """Refuse a request that leaves one of the needed per-caller arguments unset."""
    if unset := needed.difference(given):
        cause = "only then can we check that the caller may use it"
        raise RequestError(f'"{ref.name}" needs the argument "{min(unset)}"; {cause}')
