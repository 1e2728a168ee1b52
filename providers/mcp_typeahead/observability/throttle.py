"""Logging for something that fails on every keystroke until it is fixed."""

import logging

from cachetools import TTLCache

log = logging.getLogger("mcp_typeahead")

# A source that fails for some texts only would otherwise log each failure and recovery.
QUIET_SECONDS = 60.0
_MOST_REASONS = 1000


class ErrorLogThrottle:
    def __init__(self, subject: str) -> None:
        self._subject = subject
        self._recent: TTLCache[str, None] = TTLCache(_MOST_REASONS, QUIET_SECONDS)
        self._announced = False
        self.ongoing = False

    def report(self, reason: str, detail: str = "") -> None:
        if reason not in self._recent:
            log.error("%s: %s", self._subject, reason)
            self._announced = True
        if detail:
            log.debug("%s: %s", self._subject, detail)
        self._recent[reason] = None
        self.ongoing = True

    def clear(self) -> None:
        if self._announced:
            log.info("%s: working again", self._subject)
        self.ongoing = self._announced = False
