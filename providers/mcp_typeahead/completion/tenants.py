"""The rule that keeps tenants apart.

A source or query with a `claim_` parent filters its rows by the caller's token. One without it
is kept to the caller's rows only by its per-caller parents: the orders of a customer, say, where the
customers are filtered by tenant. Such a parent is a *tenant key*. Two things must hold for it:

- Its value is one that its own source offers to this caller. `Resolver` verifies that.
- No two tenants have the same value. A file must promise that with `unique`, and a value that
  repeats all the same is refused.
"""

from collections.abc import Collection

from mcp_typeahead.errors import RequestError

from .graph import Argument, Ref, claim_in


def tenant_keys(ref: Ref, argument: Argument) -> frozenset[str]:
    """The arguments that alone keep this argument's source to the caller's rows."""
    if argument.source is None or argument.source.has_claim:
        return frozenset()
    return ref.per_caller.intersection(argument.parent_arguments.values())


def tenant_keys_of_query(ref: Ref, placeholders: Collection[str]) -> frozenset[str]:
    """The same, for the query of a resource or tool."""
    has_claim = any(claim_in(name) is not None for name in placeholders)
    return frozenset() if has_claim else ref.per_caller.intersection(placeholders)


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
