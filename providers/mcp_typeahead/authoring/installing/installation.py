"""Plans the change to each server of a settings file, and then makes them all at once."""

import os
import shlex
import shutil
import sysconfig
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcp_typeahead.authoring.drafting.host.draft import draft_from_host
from mcp_typeahead.errors import RequestError, SourceFailure

from .documents.settings_file import SettingsFile
from .entries import has_plain_url, header_variables, unwrapped, wrapped
from .guard_file import guard_text
from .servers import Server, UnfitError, servers_in
from .starting import require_start
from .store import Store


@dataclass
class Change:
    server: Server
    entry: dict[str, Any]  # the new one
    file: Path
    summary: str = ""
    draft: str | None = None  # the file's text, unless it exists


class Installation:
    def __init__(self, settings: Path) -> None:
        self._file = SettingsFile(Path(os.path.normpath(settings.absolute())))
        if not os.access(settings, os.W_OK):
            raise RequestError(f"{settings} is left alone, as it is read-only")
        self._store = Store(self._file.path)
        self.servers = list(servers_in(self._file))

    async def wrapping(self, server: Server) -> Change:
        """Writes nothing that lasts. Raises `UnfitError`."""
        server.require_fit()
        file, typeahead = self._store.file_for(server.place), _own_program()
        change = Change(server, wrapped(server, typeahead, file), file)
        if file.exists():
            text = file.read_text(encoding="utf-8", errors="replace")
            for header, variable in header_variables(server).items():
                if variable not in text:
                    raise UnfitError(f"{file} does not send {header}; delete it for a new draft")
            await require_start(server.with_entry(change.entry))
            change.summary = "Its file exists, and is kept."
            return change
        try:
            drafted = await draft_from_host(server.host(), [])
        except SourceFailure as failure:
            raise UnfitError(_reason(server, failure)) from failure
        if not drafted.has_guards:
            raise UnfitError("we found nothing to guard; `typeahead init` says what would help")
        change.summary, change.draft = drafted.summary, guard_text(server, file, drafted.lines)
        with tempfile.TemporaryDirectory() as folder:
            trial = Path(folder, file.name)
            trial.write_text(change.draft, encoding="utf-8")
            await require_start(server.with_entry(wrapped(server, typeahead, trial)))
        return change

    def unwrapping(self, server: Server) -> Change:
        """Raises `UnfitError`."""
        command = server.command
        file = Path(command[2]) if server.is_wrapped and len(command) > 2 else None
        if file is None or not self._store.is_ours(file):
            raise UnfitError("`install` has not changed it")
        return Change(server, unwrapped(server, self._original(server, file)), file)

    def _original(self, server: Server, file: Path) -> Server | None:
        """Found by its YAML file, since the user may have renamed the server."""
        for backup in self._store.backups():
            earlier = SettingsFile(backup)
            for place in (each.place for each in servers_in(earlier)):
                original = server.with_entry(earlier.at(*place))
                if self._store.file_for(place) == file and not original.is_wrapped:
                    return original
        return None

    def apply(self, changes: Sequence[Change]) -> Path:
        """Gives the backup. The file is read again, since some clients write to it all the time."""
        file = SettingsFile(self._file.path)
        for change in changes:
            if file.at(*change.server.place) != change.server.entry:
                problem = f"{change.server.label} has changed in {file.path} meanwhile"
                raise RequestError(f"{problem}, so nothing is written; run the command again")
        entries = {change.server.place: change.entry for change in changes}
        content = file.with_entries(entries)
        # An undo with no edit in between brings back the very bytes.
        for earlier in map(SettingsFile, self._store.backups(successor=file.content)):
            expected = {
                each.place: entries.get(each.place, each.entry) for each in servers_in(file)
            }
            if all(earlier.at(*place) == entry for place, entry in expected.items()):
                content = earlier.content
        backup = self._store.back_up(file.content, successor=content)
        for change in changes:
            if change.draft and not change.file.exists():
                self._store.write(change.file, change.draft.encode())
        file.replace(content)
        return backup


def _own_program() -> str:
    """Its whole path, since a client's PATH is seldom the shell's."""
    folders = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    program = shutil.which("typeahead", path=folders)
    if program is None:
        raise RequestError("the program `typeahead` is not on PATH, so no client could run it")
    return str(Path(program).absolute())


def _reason(server: Server, failure: SourceFailure) -> str:
    if server.command:
        return failure.in_full()
    if "HTTP 401" in str(failure) or "typeahead login" in failure.in_full():
        url = shlex.quote(server.url) if has_plain_url(server) else "URL"
        return f"it needs a login; run typeahead login --url {url} and then this again"
    return str(failure)  # its detail may quote a header
