"""Arguments that are about to be acted on. The origins decide what they stand for."""

from mcp_typeahead.errors import RequestError, failing_to

from .graph import Argument, Missing
from .meanings import Ambiguous
from .offers import problem_with_offers
from .refusal import Problem, Refusal
from .resolved import Resolved, Typed
from .resolver import Resolver
from .tenants import tenant_keys


async def submit(resolver: Resolver, typed: Typed) -> Resolved:
    """Raises a `Refusal` that names each strict argument whose text is none of its values."""
    ref, problems = resolver.ref, dict[str, Problem]()
    resolved = Resolved.as_typed(ref, typed)
    for argument in ref.arguments.values():
        if argument.required and argument.name not in resolved:
            raise RequestError(f'"{ref.name}" needs the argument "{argument.name}"')
    for argument in ref.parents_first:
        with failing_to("resolve", argument.name, ref.name):
            resolved = await resolver.resolve(argument, resolved)
            if not _is_refused(argument, resolved):
                continue
            # No row lies under a parent that is no value, so that parent is the one to mend.
            at_fault = [a for a in ref.ancestors[argument.name] if resolved.unresolved(a.name)]
            if at_fault:
                for parent in at_fault:
                    if parent.name not in problems and not problems.keys() & ref.above(parent):
                        problems[parent.name] = await _problem(resolver, parent, resolved)
                resolved = resolved.without(*(parent.name for parent in at_fault))
                if await resolver.scope_for(argument, resolved) is None:
                    resolved = resolved.without(argument.name)
                resolved = await resolver.resolve(argument, resolved)
            if resolved.unresolved(argument.name):
                if not at_fault:
                    resolver.require_parents(argument, resolved)
                problems[argument.name] = await _problem(resolver, argument, resolved)
    if problems:
        in_order = [problems[a.name] for a in ref.parents_first if a.name in problems]
        raise Refusal(resolved, in_order)
    return resolved


def _is_refused(argument: Argument, resolved: Resolved) -> bool:
    unresolved = resolved.unresolved(argument.name)
    if resolved.ref.is_strict(argument):
        return bool(unresolved)
    # If this value passed and its row were deleted, the same call would reach the other row.
    return any(isinstance(each, Ambiguous) and each.is_also_a_value for each in unresolved)


async def _problem(resolver: Resolver, argument: Argument, resolved: Resolved) -> Problem:
    name, unresolved = argument.name, resolved.unresolved(argument.name)
    if needs := _needed_parent(argument, resolved):
        return Problem(name, unresolved, needs=needs)
    if not resolved.ref.is_strict(argument):
        # If some items have two readings, they are at fault, and not the new ones beside them.
        unresolved = [each for each in unresolved if each.rows] or unresolved
    return await problem_with_offers(resolver, argument, resolved, unresolved)


def _needed_parent(argument: Argument, resolved: Resolved) -> str | None:
    keys = tenant_keys(resolved.ref, argument)
    for parent in argument.source.parents if argument.source else ():
        name = argument.parent_arguments.get(parent.name)
        is_needed = parent.missing is Missing.EMPTY or (
            parent.missing is Missing.ANY and name in keys
        )
        if name and is_needed and name not in resolved:
            return name
    return None
