"""`init -- COMMAND` and `init --url`."""

import asyncio
import os
import re
from pathlib import Path

from mcp_typeahead.printing import say

from .options import header, http_url


def init_from_host(
    command: list[str], url: str | None, headers: list[str], tools: list[str], output: Path
) -> None:
    from mcp_typeahead.authoring.drafting.host.draft import draft_from_host
    from mcp_typeahead.authoring.drafting.host.secrets import host_lines
    from mcp_typeahead.config.remote_model import HostSpec

    if output.absolute().parent != Path.cwd():  # the command will run in the file's folder
        command = [_absolute(word, is_program=at == 0) for at, word in enumerate(command)]
    sent = dict(map(header, headers))
    spec = {"url": http_url(url), "headers": sent} if url else {"command": command}
    named = ",".join(tools).replace(",", " ").split()
    drafted = asyncio.run(draft_from_host(HostSpec.model_validate(spec), named))
    unexpanded = [re.sub(r"^.*?[:=]", "", text).strip() for text in headers]
    names = [header(text)[0] for text in headers]
    host, variables = host_lines(command, url, dict(zip(names, unexpanded, strict=True)))
    output.parent.mkdir(parents=True, exist_ok=True)
    with output.open("x", encoding="utf-8") as file:
        print("host:", *(f"  {line}" for line in host), *drafted.lines, sep="\n", file=file)
    say(f"Wrote {output}. {drafted.summary}", *drafted.notes)
    say(*(f"Set {name} to {what}, which is not in the file." for name, what in variables.items()))
    say(f"Next: typeahead check {output}, then have your client run typeahead wrap {output}")


def _absolute(word: str, is_program: bool) -> str:
    path = Path(word)
    is_path = os.access(word, os.F_OK) and (path.name != word or not is_program)
    return str(path.absolute()) if is_path else word
