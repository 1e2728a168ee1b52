"""Warns of names in the file that the host lacks, since these guard nothing."""

import logging
from functools import cache, partial

from mcp_typeahead.completion.errors import nearest, remedy
from mcp_typeahead.completion.graph import Ref, RefKind
from mcp_typeahead.project.project import Project
from mcp_typeahead.project.reloading import ReloadingProject
from mcp_typeahead.server.tools.schemas import ToolSchema

from .lists import Entries, refs_in

log = logging.getLogger("mcp_typeahead")


class Mismatches:
    def __init__(self, reloading: ReloadingProject) -> None:
        self._reloading = reloading
        self._warn_once = cache(partial(log.warning, "%s"))
        self._compared: Project | None = None

    def are_unknown_at(self, method: str) -> bool:
        """The client may never list the tools, so the first call compares them with the file's."""
        project = self._reloading.project
        is_first_call = method == "tools/call" and self._compared is not project
        return is_first_call and bool(refs_in(project, "tools/list"))

    def mark_tools_compared(self) -> None:
        self._compared = self._reloading.project

    def warn(self, method: str, entries: Entries) -> None:
        for ref in refs_in(self._reloading.project, method):
            if ref.name not in entries:
                meant = nearest(ref.name, entries)
                advice = f'did you mean "{meant}"?' if meant else "check its name in the file"
                self._warn_once(f'the host does not list the {ref.kind} "{ref.name}"; {advice}')
            elif ref.kind is RefKind.TOOL:
                self._warn_of_arguments(ref, ToolSchema(entries[ref.name].get("inputSchema")))

    def _warn_of_arguments(self, ref: Ref, schema: ToolSchema) -> None:
        for name in ref.arguments:
            if not schema.wanted(name).is_declared:
                advice = remedy(name, schema.names_beside(name))
                self._warn_once(f'the host\'s tool "{ref.name}" has no argument "{name}"; {advice}')
