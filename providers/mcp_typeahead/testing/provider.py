"""One provider package, loaded for a test that need not be async.

pytest imports this module in every run, so the product's weight is imported on first use.
"""

import asyncio
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mcp_typeahead.completion.caller import ANONYMOUS, Caller
from mcp_typeahead.completion.graph import Argument, Ref, RefKind
from mcp_typeahead.config.packages import installed_packages
from mcp_typeahead.errors import RequestError, remedy
from mcp_typeahead.search.answer import Answer


class Provider:
    def __init__(
        self, name: str, folder: Path, databases: Mapping[str, str], variables: Mapping[str, str]
    ) -> None:
        from mcp_typeahead.config.loading import load_config
        from mcp_typeahead.project.project import Project

        listing = {
            "databases": {n: n for n in databases},
            "with": variables,
            "expose": _refs_of(name),
        }
        host = {
            "server": {"index_dir": "index"},
            "databases": databases,
            "packages": {name: listing},
        }
        file = folder / f"host_of_{name}.yaml"
        file.write_text(json.dumps(host, default=dict).replace("${", "$${"), "utf-8")
        self._prefix = f"{name}."
        self._project = Project(load_config(file))
        self._runner = asyncio.Runner()

    def complete(
        self,
        source: str,
        text: str = "",
        parents: Mapping[str, str] | None = None,
        *,
        caller: Caller = ANONYMOUS,
    ) -> Answer:
        """Ask a source, by its name within the package. Parents are taken as they are given."""
        sources = {n.removeprefix(self._prefix): s for n, s in self._project.config.sources.items()}
        if source not in sources:
            raise RequestError(f'the package has no source "{source}"; {remedy(source, sources)}')
        asked = Argument(self._prefix + source, sources[source].outline)
        arguments = {name: Argument(name) for name in asked.parent_arguments.values()}
        for name in (parents or {}).keys() - arguments.keys():
            raise RequestError(f'"{source}" has no parent "{name}"; {remedy(name, arguments)}')
        ref = Ref(RefKind.PROMPT, source, {**arguments, asked.name: asked})
        return self._runner.run(
            self._project.catalog.complete(ref, asked.name, text, parents or {}, caller)
        )

    def call(
        self, tool: str, arguments: Mapping[str, Any] | None = None, *, caller: Caller = ANONYMOUS
    ) -> Mapping[str, Any]:
        """Call a tool, by its name within the package. The result is as a client receives it."""
        from mcp_typeahead.server.client import Client
        from mcp_typeahead.server.dispatch.dispatcher import Dispatcher
        from mcp_typeahead.server.dispatch.params import ToolCall
        from mcp_typeahead.server.hosts.builtin import BuiltinHost

        dispatcher = Dispatcher(self._project, BuiltinHost(self._project, caller), caller, Client())
        call = ToolCall(name=self._prefix.replace(".", "_") + tool, arguments=dict(arguments or {}))
        return self._runner.run(dispatcher.call_tool(call))

    def resolve(
        self,
        tool: str,
        arguments: Mapping[str, str],
        *,
        caller: Caller = ANONYMOUS,
        may_destroy: bool = False,
    ) -> dict[str, str]:
        """What a guard lets the host's tool receive. A refusal raises `RequestError`."""
        catalog = self._project.catalog
        ref = catalog.find(tool, caller, RefKind.TOOL)
        self._runner.run(self._project.loaded(ref))
        resolving = catalog.resolve(ref, arguments, caller, may_destroy=may_destroy)
        return self._runner.run(resolving).texts

    def check(
        self, parents: Mapping[str, str] | None = None, *, caller: Caller = ANONYMOUS
    ) -> None:
        """Fail on any error of `typeahead check`, and on any answer that breaks the contract.

        Each source is tried under those of the sample `parents` that it depends on.
        """
        from mcp_typeahead.authoring.check.checker import check

        from .contract import violations

        sources = self._project.config.sources.values()
        known = {p.name for source in sources for p in source.outline.parents if not p.claim}
        for name in (parents or {}).keys() - known:
            raise RequestError(f'no source has a parent "{name}"; {remedy(name, sorted(known))}')
        problems = [
            str(error) for error in self._runner.run(check(self._project.config, caller)).errors
        ]
        problems = problems or self._runner.run(violations(self._project, caller, parents or {}))
        if problems:
            raise AssertionError("\n".join(problems))

    def close(self) -> None:
        with self._runner:
            self._runner.run(self._project.close())


def _refs_of(name: str) -> list[str]:
    from mcp_typeahead.config.includes import IncludeReader
    from mcp_typeahead.config.ref_rules import DEFINERS

    files = [package.provider_file() for package in installed_packages() if package.name == name]
    parts = [part for file in files if file for part in IncludeReader({}, "", [], set()).read(file)]
    return [entry.name for part in parts for key in DEFINERS for entry in part.entries(key)]
