"""The process that renders templates. It ends itself when one takes too long."""

import faulthandler
import os
import pickle
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from mcp_typeahead.completion.errors import SourceFailure
from mcp_typeahead.config.templates import compiled
from mcp_typeahead.user_code.functions import user_code_failure

MAX_SECONDS = 2
MAX_BYTES = 512 * 1024 * 1024
MAX_CHARACTERS = 16_000_000


def render_here(template: str, values: Mapping[str, Any]) -> str:
    parts, length = [], 0
    try:
        for part in compiled(template).generate(values):
            if (length := length + len(part)) > MAX_CHARACTERS:
                break
            parts.append(part)
        else:
            return "".join(parts)
    except MemoryError:
        raise SourceFailure(f"the template needs more than {MAX_BYTES >> 20} MiB") from None
    except Exception as error:  # noqa: BLE001 (a template is the user's code)
        raise user_code_failure("the template", error) from None
    raise SourceFailure(f"the template gives more than {MAX_CHARACTERS:,} characters")


def _answer_requests() -> None:
    """Until the server closes our input. A reply is the text, or a failure's message and detail."""
    if sys.platform != "win32":
        import resource

        with suppress(ValueError, OSError):  # macOS refuses, and a lower limit may be set
            resource.setrlimit(resource.RLIMIT_AS, (MAX_BYTES, MAX_BYTES))
    nowhere = os.open(os.devnull, os.O_WRONLY)
    while True:
        template, values = pickle.load(sys.stdin.buffer)
        # This timer needs no interpreter lock, so it also ends one long call such as 9**9**9.
        faulthandler.dump_traceback_later(MAX_SECONDS, exit=True, file=nowhere)
        reply: str | tuple[str, str]
        try:
            reply = render_here(template, values)
        except SourceFailure as failure:
            reply = str(failure), failure.detail[:1000]
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(reply, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    with suppress(EOFError):
        _answer_requests()
