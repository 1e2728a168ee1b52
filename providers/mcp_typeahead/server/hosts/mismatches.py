"""Finds names in the file that the host lacks, since their checks would never run."""

from collections.abc import Iterator
from functools import lru_cache

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.graph import Ref, RefKind, fits
from mcp_typeahead.config.mistakes import Mistake
from mcp_typeahead.errors import RequestError, UnknownRefError, nearest, remedy
from mcp_typeahead.project.project import Project
from mcp_typeahead.server.tools.schemas import ToolSchema
from mcp_typeahead.server.wire import Json, object_at

from .lists import Entries, refs_in
from .patterns import fitted_to, meet_tools, unfit_patterns

_LIKENESS = 0.75  # one slip in four letters
_LONGEST_NAME = 256


def mismatches(project: Project, method: str, entries: Entries) -> Iterator[Mistake]:
    if method == "tools/list":
        meet_tools(project, entries)
        yield from unfit_patterns(project, entries)
        yield from _unknown_conditions(project, entries)
    for ref in refs_in(project, method):
        if ref.name in entries:
            yield from misspelt_arguments(project, ref, entries[ref.name])
        elif not ref.by_pattern and not _is_of_another_version(project, ref, entries):
            meant = nearest(ref.name, entries)
            advice = f'did you mean "{meant}"?' if meant else "check its name in the file"
            yield _not_listed(project, ref, f"; {advice}")


def _may_be_absent(project: Project, ref: Ref) -> bool:
    """A package may name tools that only some versions of its host have, unless they are guarded."""
    is_packaged = ref.kind is RefKind.TOOL and ref.name in project.config.package_guards
    return is_packaged and not (ref.per_caller or ref.scopes)


def _is_of_another_version(project: Project, ref: Ref, entries: Entries) -> bool:
    """A host that has none of the package's tools is another server."""
    packages = project.config.package_guards
    guarded = [tool for tool, package in packages.items() if package == packages.get(ref.name)]
    return _may_be_absent(project, ref) and any(
        fits(name, each) for name in entries for each in guarded
    )


def misspelt_arguments(project: Project, ref: Ref, entry: Json) -> Iterator[Mistake]:
    root = object_at(entry, "inputSchema")
    listed = entry.get("arguments")
    if ref.kind is RefKind.PROMPT and isinstance(listed, list):
        root = {"properties": {str(a.get("name")): {} for a in listed if isinstance(a, dict)}}
    schema, at_the_top = ToolSchema(root), object_at(root, "properties")
    fitted = fitted_to(project, entry) if entry and ref.kind is RefKind.TOOL else None
    if fitted:
        yield from fitted.mistakes
    for name in ref.arguments:
        if name in at_the_top or (fitted and name in fitted.absent):
            continue
        if others := declared_instead(schema, name):
            origin = project.config.location_of(ref).at("arguments", name)
            problem = f'the host\'s {ref.kind} "{ref.name}" has no argument "{name}"'
            yield origin.mistake(f"{problem}; {remedy(name, others)}")


def _unknown_conditions(project: Project, entries: Entries) -> Iterator[Mistake]:
    """An `unless` that can never hold. Its argument is then checked, so no call is refused for it."""
    for rule in project.config.tool_rules:
        schema = ToolSchema(entries.get(rule.name, {}).get("inputSchema"))
        for name, argument in rule.spec.arguments.items():
            for other in argument.unless:
                if others := declared_instead(schema, other):
                    problem = f'the host\'s tool "{rule.name}" has no argument "{other}"'
                    location = rule.location.at("arguments", name, "unless")
                    yield location.mistake(f"{problem}; {remedy(other, others)}")


def declared_instead(schema: ToolSchema, name: str) -> list[str]:
    """Empty if the name is declared, or leads into an object that declares no names at all."""
    if schema.argument(name).is_declared:
        return []
    above = name.rpartition(".")[0]
    if above and not schema.argument(above).is_declared:
        return declared_instead(schema, above)
    return [
        other for other in schema.names_beside(name) if not above or other.startswith(f"{above}.")
    ]


def namesakes(project: Project, kind: RefKind, name: str) -> list[Ref]:
    """The refs with checks that may have been meant for a name which the file does not have."""
    refs = project.catalog.refs
    if (kind, name) in refs and not refs[kind, name].by_pattern:
        return []
    named = (ref for ref in refs.values() if ref.kind is kind and not ref.by_pattern)
    checking = (ref for ref in named if project.enforced(ref).can_refuse)
    near = (ref for ref in checking if _is_near(name[:_LONGEST_NAME], ref.name))
    return [ref for ref in near if not _may_be_absent(project, ref)]


def namesake_refusal(project: Project, missing: Ref, name: str, caller: Caller) -> RequestError:
    if not missing.exists_for(caller):
        return UnknownRefError(f"{missing.kind} not found")
    advice = f'correct that name, or add "{name}" to the file too'
    return RequestError(f'{_not_listed(project, missing)}, so "{name}" is refused; {advice}')


def _not_listed(project: Project, ref: Ref, advice: str = "") -> Mistake:
    problem = f'the host does not list the {ref.kind} "{ref.name}"'
    return project.config.location_of(ref).mistake(problem + advice)


@lru_cache(maxsize=4096)
def _is_near(name: str, other: str) -> bool:
    return nearest(name, [other], _LIKENESS) is not None
