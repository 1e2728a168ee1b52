"""The draft's `host`, with a variable in the place of whatever may be a secret."""

import itertools
import re
from collections.abc import Mapping, Sequence

from mcp_typeahead.authoring.drafting.writing import mapping, scalar
from mcp_typeahead.authoring.naming import free_name, words

_NAME_OF_A_SECRET = re.compile(
    r"(^|_)(key|pat|pwd|pass|auth|dsn|h)$|apikey|password|secret|token|credential|header|cookie|bearer"
)
_LOOKS_SECRET = re.compile(
    r"://.*[@?]|^(gh[pousr]_|github_pat_|glpat-|xox.-|[sr]k[-_]|eyJ)"
    r"|(?i:bearer |(password|token|secret|key)\W{0,2}[=:])"
    r"|(?<![A-Za-z0-9])(?=[A-Za-z]*\d)[A-Za-z0-9]{20}|[0-9a-f]{8}(-[0-9a-f]{4}){3}"
)
_REFERS_TO_A_VARIABLE = re.compile(r"(\w+ )?\$\{\w+\}")


def host_lines(
    command: Sequence[str], url: str | None, headers: Mapping[str, str]
) -> tuple[list[str], dict[str, str]]:
    """Also gives each variable that the user has to set, with what it stands for."""
    variables: dict[str, str] = {}

    def variable(wish: str, meaning: str, before: str = "") -> str:
        name = free_name([f"host_{words(wish)}"], [each.lower() for each in variables]).upper()
        variables[name] = meaning
        return f'"{before}${{{name}}}"'

    if url:
        lines = [f"url: {variable('url', 'the URL') if _LOOKS_SECRET.search(url) else scalar(url)}"]
        entries = [
            f'{scalar(name)}: "{value}"'
            if _REFERS_TO_A_VARIABLE.fullmatch(value)
            else f"{scalar(name)}: {variable(name, f'the whole value of the header {name}')}"
            for name, value in headers.items()
        ]
        return lines + ([f"headers: {mapping(entries)}"] if entries else []), variables
    written = [scalar(command[0])]
    for number, (previous, word) in enumerate(itertools.pairwise(command), 1):
        flag = previous if re.fullmatch(r"-[A-Za-z0-9_-]+", previous) and word[:2] != "--" else ""
        before = ""
        if joined := re.match(r"([A-Za-z_-][A-Za-z0-9_-]*)=", word):
            flag, before = joined[1], joined[0]
        if _NAME_OF_A_SECRET.search(words(flag)) or _LOOKS_SECRET.search(word):
            meaning = f"the value of {flag}" if flag else f"argument {number} of the command"
            written.append(variable(flag or "argument", meaning, before))
        else:
            written.append(scalar(word))
    return [f"command: [{', '.join(written)}]"], variables
