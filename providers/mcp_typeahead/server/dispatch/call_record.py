"""Shows what we did with one request: in the journal, the access log, and the log."""

import hashlib
import logging
import secrets
from collections.abc import Hashable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from cachetools import TTLCache

from mcp_typeahead.completion.graph import Ref
from mcp_typeahead.config.definitions import Config
from mcp_typeahead.observability.journal import Journal
from mcp_typeahead.observability.journal_lines import VERSION, Line
from mcp_typeahead.server.tools.verdicts import Verdicts
from mcp_typeahead.server.wire import Json

log = logging.getLogger("mcp_typeahead")

_SECONDS_BETWEEN_WARNINGS = 60


@dataclass
class CallRecord:
    ref: Ref | None = None  # None if nothing was checked, or the user is still being asked
    verdicts: Verdicts = field(default_factory=Verdicts)
    is_watched: bool = False
    has_reached_host: bool = False
    has_refused: bool = False  # a tool, whose refusal is a result
    is_error: bool = False
    host: Literal["ok", "error"] | None = None

    def note_result(self, result: Json) -> None:
        self.is_error = bool(result.get("isError"))
        if self.has_reached_host and result.get("resultType") != "input_required":
            self.host = "error" if self.is_error else "ok"

    @property
    def outcome(self) -> str:
        """For the access log, of a request that has a result."""
        if self.is_error:
            return "refused" if self.has_refused else "error"
        enforced = self.ref.enforced.reaching_sources if self.ref and self.is_watched else None
        rewritten = self.verdicts.with_verdict("rewritten")
        if rewritten and (enforced is None or not enforced.isdisjoint(rewritten)):
            return "rewritten"
        if self.verdicts.with_verdict("refused"):
            return "would_refuse"
        if self.verdicts.with_verdict("unchecked"):
            return "unchecked"
        return "would_rewrite" if rewritten else "ok"

    @property
    def argument(self) -> str | None:
        """The one that is at fault, or else the first that did not simply pass."""
        notable = (
            e["name"] for e in self.verdicts.texts if e["verdict"] in ("rewritten", "unchecked")
        )
        return self.verdicts.at_fault or next(notable, None)


class Recorder:
    def __init__(self) -> None:
        self._journal: tuple[Path, Journal] | None = None
        self._config: Config | None = None
        self._salt = secrets.token_bytes(16)
        self._warned: TTLCache[Hashable, bool] = TTLCache(1024, _SECONDS_BETWEEN_WARNINGS)

    def add(self, record: CallRecord, config: Config, session: object) -> None:
        if (ref := record.ref) is None:
            return
        if record.has_reached_host and not record.is_watched:
            self._warn_of_unchecked(ref, record.verdicts)
        if record.verdicts.texts and (journal := self._journal_of(config)):
            journal.append(
                Line(
                    v=VERSION,
                    time=datetime.now(UTC).isoformat(timespec="milliseconds"),
                    session=hashlib.blake2s(
                        ascii(session).encode(), digest_size=6, key=self._salt
                    ).hexdigest(),
                    kind=ref.kind.value,
                    name=ref.name,
                    watch=record.is_watched,
                    arguments=record.verdicts.texts,
                    host=record.host,
                )
            )

    def _warn_of_unchecked(self, ref: Ref, verdicts: Verdicts) -> None:
        for name in verdicts.with_verdict("unchecked"):
            if (ref.name, name) not in self._warned:
                self._warned[ref.name, name] = True
                cause = "its source is down, or its list is not whole"
                log.warning('"%s" of "%s" passed unchecked: %s', name, ref.name, cause)

    def _journal_of(self, config: Config) -> Journal | None:
        """Follows an edit of the key."""
        if config is not self._config:
            self._config, name = config, config.server.journal
            path = config.location.locate(name) if name else None
            if self._journal and self._journal[0] != path:
                self._journal[1].close()
                self._journal = None
            if path and not self._journal:
                self._journal = path, Journal(path)
        return self._journal[1] if self._journal else None
