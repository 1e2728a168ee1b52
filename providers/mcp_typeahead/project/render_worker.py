"""The process that renders templates. It ends itself when one takes too long."""

import faulthandler
import pickle
from collections.abc import Mapping
from io import BytesIO
from typing import Any

from mcp_typeahead.concurrency.processes import Send, limit_this_process
from mcp_typeahead.config.templates import compiled
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.origins.python.functions import user_code_failure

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


def render(send: Send, template: str, pickled_values: BytesIO) -> None:
    limit_this_process(RLIMIT_AS=MAX_BYTES)
    values = pickle.loads(pickled_values.getvalue())
    # This timer needs no interpreter lock, so it also ends one long call such as 9**9**9.
    faulthandler.dump_traceback_later(MAX_SECONDS, exit=True)
    try:
        text = render_here(template, values)
    finally:
        faulthandler.cancel_dump_traceback_later()
    send(text)
