"""Logging for something that fails on every keystroke until it is fixed."""

import logging
import time

log = logging.getLogger("mcp_typeahead")

# A source that fails for some texts only would otherwise log each failure and recovery.
QUIET_SECONDS = 60.0


class ErrorLogThrottle:
    def __init__(self, subject: str) -> None:
        self._subject = subject
        self._logged: dict[str, float] = {}
        self._announced = False
        self.ongoing = False

    def report(self, reason: str, detail: str = "") -> None:
        now = time.monotonic()
        last = self._logged.get(reason)
        if last is None or now - last > QUIET_SECONDS:
            log.error("%s: %s", self._subject, reason)
            self._announced = True
        if detail:
            log.debug("%s: %s", self._subject, detail)
        self._logged = {r: at for r, at in self._logged.items() if now - at <= QUIET_SECONDS}
        self._logged[reason] = now
        self.ongoing = True

    def clear(self) -> None:
        if self._announced:
            log.info("%s: working again", self._subject)
        self.ongoing = self._announced = False
