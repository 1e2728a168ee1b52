"""The lines of the draft. They are written as text, since they carry comments."""

import json
import os
import re
import textwrap
from collections.abc import Iterable
from pathlib import Path

from sqlalchemy import URL

from mcp_typeahead.config.templates import TITLES
from mcp_typeahead.observability.printable import printable

from .columns import changed_column, rank_column
from .prompts import DraftArgument, DraftPrompt
from .sources import DraftSource, Link

# A live keystroke folds and sorts every title, which is slower beyond ASCII.
INDEX_ABOVE_ROWS = 5000
INDEX_ABOVE_NON_ASCII_ROWS = 1000
PASSWORD_VARIABLE = "TYPEAHEAD_DB_PASSWORD"
_MAY_BE_SECRET = re.compile("password|pwd|secret|token|credential|odbc_connect", re.IGNORECASE)
_NOT_TEXT_IN_YAML = re.compile(r"null|true|false|yes|no|on|off|\d.*", re.IGNORECASE)


def database_lines(url: URL, folder: Path) -> list[str]:
    """`folder` is where the file will lie."""
    if url.drivername in ("sqlite", "duckdb"):
        file = Path(str(url.database))
        is_near = file.is_relative_to(folder)
        path = Path(os.path.relpath(file, folder)) if is_near else file
        return [f"  main: {scalar(url.set(database=path.as_posix()).render_as_string())}"]
    bare = url.difference_update_query(["sslpassword"])._replace(password=None).render_as_string()
    if any(map(_MAY_BE_SECRET.search, url.difference_update_query(["sslpassword"]).query)):
        return [
            "  main: ${TYPEAHEAD_DB_URL}  # the URL may hold a secret, so it is not written here"
        ]
    if url.password is None:
        return [f"  main: {scalar(bare)}"]
    return ["  main:", f"    url: {scalar(bare)}", f"    password: ${{{PASSWORD_VARIABLE}}}"]


def source_lines(source: DraftSource, is_smart: bool) -> list[str]:
    table, rows = source.table, source.table.rows or 0
    keys = (source.file_keys or {"table": table.name}) | {"value": source.value}
    lines = [f"{key}: {scalar(text)}" for key, text in keys.items() if text]
    if source.title:
        lines.append(f"title: {_names(source.title)}")
    if source.is_personal:
        lines[-1] += "  # personal data: every user of this server can list it"
    if source.title:
        lines += ["show_title: true"]
    if rank := rank_column(table):
        lines.append(f"rank: {scalar(rank)}")
    if source.aliases:
        lines.append(f"aliases: {_names(source.aliases)}")
    if source.search:
        lines.append(f"search: {_names(source.search)}")
    if is_smart and not source.file_keys:  # a file always has an index
        changed = changed_column(table)
        index = mapping([f"changed: {scalar(changed)}"]) if changed else "true"
        lines.append(f"index: {index}")
    if source.needs_index and not is_smart:
        lines.append("index: true")
    elif rows > (most := _most_live_rows(source)) and not is_smart:
        lines.append(f"index: true  # over {most:,} rows, or slow to read")
    if source.is_unique:
        lines.append("unique: true")
    if source.links:
        lines.append("depends_on:")
    lines += [f"  {name}: {_parent(link)}" for name, link in source.links.items()]
    lines += [f"# {printable(remark)}" for remark in source.remarks]
    return [f"  {source.name}:", *(f"    {line}" for line in lines)]


def _most_live_rows(source: DraftSource) -> int:
    texts = source.table.sampled([source.value, *source.title][-1])
    is_mostly_ascii = 2 * sum(text.isascii() for text in texts) >= len(texts)
    return INDEX_ABOVE_ROWS if is_mostly_ascii else INDEX_ABOVE_NON_ASCII_ROWS


def _parent(link: Link) -> str:
    keys = [f"via: {_names(table.name for table in link.via)}"] if link.via else []
    column = scalar(link.column)
    text = mapping([f"column: {column}", *keys]) if keys else column
    return f"{text}  # a guess: there is no foreign key" if link.is_guessed else text


def prompt_lines(prompt: DraftPrompt) -> list[str]:
    *above, last = prompt.arguments
    by = f" by {_spoken(prompt.by)}" if prompt.by else ""
    key = f" (id {{{{ {last.name} }}}})" if last.source.title else ""
    return [
        f"  {prompt.name}:",
        f"    description: Find one {_spoken(last.name)}{by}",
        "    arguments:",
        *(f"      {each.name}: {_argument(each, each is last)}" for each in prompt.arguments),
        "    template: |",
        f"      Tell me about the {_spoken(last.name)} {{{{ {_shown(last)} }}}}{key}.",
        *(
            f'      {{{{ "Its {_spoken(a.name)} is " ~ {_shown(a)} ~ ".\\n" if {a.name} -}}}}'
            for a in above
        ),
    ]


def _argument(argument: DraftArgument, is_required: bool) -> str:
    bound = dict.fromkeys(argument.source.links, "null")
    bound |= {name: above.name for name, above in argument.parents.items()}
    binds = [f"{name}: {other}" for name, other in bound.items() if name != other]
    keys = ["required: true"] if is_required else []
    if is_required and not argument.source.title:  # titles make it strict already
        keys.append("strict: true")
    if binds:
        keys.append(f"bind: {mapping(binds)}")
    return mapping([f"source: {argument.source.name}", *keys]) if keys else argument.source.name


def _shown(argument: DraftArgument) -> str:
    if not argument.source.title:
        return argument.name
    is_a_method = hasattr(dict, argument.name)  # such as `copy`, which Jinja would find first
    return f"{TITLES}['{argument.name}']" if is_a_method else f"{TITLES}.{argument.name}"


def comment_lines(text: str) -> list[str]:
    return textwrap.wrap(printable(text), 98, initial_indent="# ", subsequent_indent="#   ")


def _spoken(name: str) -> str:
    return name.removeprefix("the_").replace("_", " ")


def mapping(entries: list[str]) -> str:
    return f"{{{', '.join(entries)}}}"


def _names(names: Iterable[str]) -> str:
    scalars = list(map(scalar, names))
    return scalars[0] if len(scalars) == 1 else f"[{', '.join(scalars)}]"


def scalar(text: str) -> str:
    if re.fullmatch(r"\w([\w./@=+-]|:(?=[\w/]))*", text) and not _NOT_TEXT_IN_YAML.fullmatch(text):
        return text
    return json.dumps(text.replace("${", "$${"), ensure_ascii=not text.isprintable())
