"""`graph` and `schema`."""

import json
import re
from collections.abc import Iterator
from typing import Annotated

import typer

from mcp_typeahead.completion.graph import Argument, Missing, Ref
from mcp_typeahead.config.mistakes import KeyPath
from mcp_typeahead.printing import say

from .options import File


def graph(
    file: File,
    mermaid: Annotated[bool, typer.Option("--mermaid", help="Print a Mermaid flowchart.")] = False,
) -> None:
    """Show which argument narrows which."""
    from mcp_typeahead.config.expansion import raise_mistakes
    from mcp_typeahead.config.loading import load_config

    config = load_config(file)
    raise_mistakes(config.mistakes, _shapes_the_graph)
    refs = [definition.ref for definition in config.refs]
    if mermaid:
        say("flowchart LR")
    for at, ref in enumerate(refs):
        if mermaid:
            say(*_subgraph(ref, f"r{at}"))
        else:
            say(ref.label, *_branches(ref, None, ""))


def schema() -> None:
    """Print the file's JSON Schema."""
    from mcp_typeahead.config.schema import json_schema

    print(json.dumps(json_schema(), indent=2))


def _shapes_the_graph(path: KeyPath) -> bool:
    match path:
        case (_, _, "arguments" | "variables", *below):
            return "description" not in below[1:]
        case ("sources", _, "depends_on", _, "via", *_) | ("include" | "packages", *_):
            return True
    return path[-1] == "missing"


def _branches(ref: Ref, parent: str | None, indent: str) -> Iterator[str]:
    """An argument with several parents hangs under the last, and names them all."""
    children = [a for a in ref.arguments.values() if _last_parent(ref, a) == parent]
    for argument in children:
        is_last = argument is children[-1]
        parent_arguments = list(argument.parent_arguments.values())
        under = f", under {' and '.join(parent_arguments)}" if len(parent_arguments) > 1 else ""
        yield f"{indent}{'└── ' if is_last else '├── '}{_label(ref, argument)}{under}"
        yield from _branches(ref, argument.name, indent + ("    " if is_last else "│   "))


def _last_parent(ref: Ref, argument: Argument) -> str | None:
    ancestors = ref.ancestors[argument.name]
    return ancestors[-1].name if ancestors else None


def _label(ref: Ref, argument: Argument) -> str:
    source = argument.source.name if argument.source else "free text"
    notes = [source, "multiple"] if argument.separator else [source]
    parents = argument.source.parents if argument.source else ()
    for parent in parents:
        if parent.name not in argument.parent_arguments:
            continue
        if parent.via:
            notes.append(f"{parent.name} via {' and '.join(parent.via)}")
        if parent.missing is Missing.INHERIT:
            notes.append(f"inherits through {parent.name}")
    if argument.name in ref.per_caller:
        notes.append("per-caller")
    return f"{argument.name} ({', '.join(notes)})"


def _subgraph(ref: Ref, prefix: str) -> Iterator[str]:
    nodes = {name: f"{prefix}a{at}" for at, name in enumerate(ref.arguments)}
    yield f'  subgraph {prefix}["{_mermaid_text(ref.label)}"]'
    for name, argument in ref.arguments.items():
        yield f'    {nodes[name]}["{_mermaid_text(_label(ref, argument))}"]'
        yield from (
            f"    {nodes[parent_argument]} --> {nodes[name]}"
            for parent_argument in argument.parent_arguments.values()
        )
    yield "  end"


def _mermaid_text(text: str) -> str:
    return re.sub(r'["#&<>`]', lambda found: f"#{ord(found[0])};", text)
