"""The lines of the draft. They are written as text, since they carry comments."""

import json
import os
import re
import textwrap
from collections.abc import Container, Iterable
from pathlib import Path

from sqlalchemy import URL

from mcp_typeahead.authoring.naming import free_name
from mcp_typeahead.completion.session_settings import SessionSettings
from mcp_typeahead.config.definitions import TITLES
from mcp_typeahead.observability.printable import printable

from .columns import changed_column
from .prompts import DraftArgument, DraftPrompt
from .queries import Quote, row_query, titled_query, where
from .sources import DraftSource, Link

# A live keystroke folds and sorts every title, which is slower beyond ASCII.
INDEX_ABOVE_ROWS = 5000
INDEX_ABOVE_NON_ASCII_ROWS = 1000
_LONGEST_API_NAME = 56  # of 64, which leaves room for `get_` and a number
_ROWS_AS_TEXT = [
    "      {% for row in rows %}{% for column in row if row[column] is not none %}",
    "      {{ column }}: {{ row[column] }}",
    "      {% endfor %}{% endfor %}",
]
PASSWORD_VARIABLE = "TYPEAHEAD_DB_PASSWORD"
_MAY_BE_SECRET = re.compile("password|pwd|secret|token|credential|odbc_connect", re.IGNORECASE)
_NOT_TEXT_IN_YAML = re.compile(r"null|true|false|yes|no|on|off|\d.*", re.IGNORECASE)


def database_lines(url: URL, folder: Path, session: SessionSettings) -> list[str]:
    """`folder` is where the file will lie."""
    keys = _address_keys(url, folder)
    if session.written:
        settings = [f"{scalar(name)}: {scalar(text)}" for name, text in session.written]
        keys["session"] = f"{mapping(settings)}  # for the policies of row security"
    if list(keys) == ["url"]:
        return [f"  main: {keys['url']}"]
    return ["  main:", *(f"    {key}: {text}" for key, text in keys.items())]


def _address_keys(url: URL, folder: Path) -> dict[str, str]:
    if url.drivername in ("sqlite", "duckdb"):
        file = Path(str(url.database))
        is_near = file.is_relative_to(folder)
        path = Path(os.path.relpath(file, folder)) if is_near else file
        return {"url": scalar(url.set(database=path.as_posix()).render_as_string())}
    bare = url.difference_update_query(["sslpassword"])._replace(password=None).render_as_string()
    if any(map(_MAY_BE_SECRET.search, url.difference_update_query(["sslpassword"]).query)):
        return {
            "url": "${TYPEAHEAD_DB_URL}  # the URL may hold a secret, so it is not written here"
        }
    if url.password is None:
        return {"url": scalar(bare)}
    return {"url": scalar(bare), "password": f"${{{PASSWORD_VARIABLE}}}"}


def source_lines(source: DraftSource, quote: Quote | None, is_smart: bool) -> list[str]:
    table = source.table
    keys = (source.file_keys or {"table": table.name}) | {"value": source.value}
    lines = [f"{key}: {scalar(text)}" for key, text in keys.items() if text]
    if quote and source.named_after:
        lines[:1] = _query_lines(titled_query(source, quote))
    elif quote and (condition := where(table, quote)):
        lines.append(f"where: {_sql(condition)}")
    if source.whole_title:
        lines.append(f"title: {_names(source.whole_title)}")
    if source.personal:
        lines[-1] += "  # personal data: every user of this server can list it"
    if source.whole_title:
        lines += ["show_title: true"]
    if rank := source.rank:
        lines.append(f"rank: {scalar(rank)}")
    if source.aliases:
        lines.append(f"aliases: {_names(source.aliases)}")
    if source.search:
        lines.append(f"search: {_names(source.search)}")
    if source.description:
        lines.append(f"description: {_names(source.description)}")
    lines += _index_lines(source, is_smart)
    if source.is_unique:
        lines.append("unique: true")
    is_filtered = table.claim and table.tenant
    if source.links or is_filtered:
        lines.append("depends_on:")
    if is_filtered:
        lines.append(f"  claim_{table.claim}: {scalar(table.tenant or '')}")
    lines += [f"  {name}: {_parent(link)}" for name, link in source.links.items()]
    lines += [f"# {printable(remark)}" for remark in source.remarks]
    return [f"  {source.name}:", *(f"    {line}" for line in lines)]


def _index_lines(source: DraftSource, is_smart: bool) -> list[str]:
    table, most = source.table, _most_live_rows(source)
    if table.owner or table.has_row_security or not source.may_have_index:
        # An index could not tell whose these rows are.
        return []
    if is_smart:
        changed = None if source.named_after else changed_column(table)
        line = f"index: {mapping([f'changed: {scalar(changed)}']) if changed else 'true'}"
    elif source.needs_index:
        line = "index: true"
    elif (table.rows or 0) > most:
        line = f"index: true  # over {most:,} rows, or slow to read"
    else:
        return []
    return (
        ["# The index is one file with the rows of all tenants.", line] if table.tenant else [line]
    )


def _sql(text: str) -> str:
    """`${` means nothing in SQL, so it is not escaped."""
    return "'{}'".format(text.replace("'", "''")) if text.isprintable() else json.dumps(text)


def _most_live_rows(source: DraftSource) -> int:
    texts = source.table.sampled([source.value, *source.title][-1])
    is_mostly_ascii = 2 * sum(text.isascii() for text in texts) >= len(texts)
    return INDEX_ABOVE_ROWS if is_mostly_ascii else INDEX_ABOVE_NON_ASCII_ROWS


def _parent(link: Link) -> str:
    keys = [f"via: {_names(table.name for table in link.via)}"] if link.via else []
    column = scalar(link.column)
    text = mapping([f"column: {column}", *keys]) if keys else column
    return f"{text}  # a guess: there is no foreign key" if link.is_guessed else text


def prompt_lines(prompt: DraftPrompt, quote: Quote | None) -> list[str]:
    *above, last = prompt.arguments
    by = f" by {_spoken(prompt.by)}" if prompt.by else ""
    key = f" (id {{{{ {last.name} }}}})" if last.source.whole_title else ""
    parents = {name: argument.name for name, argument in last.parents.items()}
    query = _query_lines(row_query(last.source, last.name, parents, quote)) if quote else []
    return [
        f"  {prompt.name}:",
        f"    description: Find one {_spoken(last.name)}{by}",
        "    arguments:",
        *(f"      {each.name}: {_argument(each, prompt.arguments)}" for each in prompt.arguments),
        *(f"    {line}" for line in query),
        "    template: |",
        f"      Tell me about the {_spoken(last.name)} {{{{ {_shown(last)} }}}}{key}.",
        *(
            f'      {{{{ "Its {_spoken(a.name)} is " ~ {_shown(a)} ~ ".\\n" if {a.name} -}}}}'
            for a in above
        ),
        *(_ROWS_AS_TEXT if quote else []),
    ]


def tool_lines(sources: list[DraftSource], quote: Quote) -> list[str]:
    """A tool that reads one row, for each source."""
    lines, tools = list[str](), set[str]()
    for source in sources:
        own, parents = _for_apis(source.name, ()), dict[str, str]()
        tools.add(tool := free_name([f"get_{own}"], tools))
        for name in source.key_links:
            parents[name] = _for_apis(name, [own, *parents.values()])
        above = {n: DraftArgument(parents[n], link.parent) for n, link in source.key_links.items()}
        arguments = [*above.values(), DraftArgument(own, source, parents=above)]
        by = ", by its id or its title" if source.whole_title else ""
        lines += [
            f"  {tool}:",
            f"    description: Read one {_spoken(source.name)}{by}",
            "    arguments:",
            *(f"      {each.name}: {_argument(each, arguments)}" for each in arguments),
            *(f"    {line}" for line in _query_lines(row_query(source, own, parents, quote))),
        ]
    return lines


def _for_apis(name: str, taken: Container[str]) -> str:
    """Model APIs take only short names in ASCII."""
    plain = re.sub(r"[^a-z0-9_]", "", name).strip("_")[:_LONGEST_API_NAME]
    return free_name([plain or "row"], taken)


def _query_lines(sql: str) -> list[str]:
    lines = sql.split("\n")
    if len(lines) > 2 or not "".join(lines).isprintable():  # a name holds a line break or the like
        return [f"query: {json.dumps(sql)}"]
    return ["query: |", *(f"  {line}" for line in lines)]


def _argument(argument: DraftArgument, arguments: list[DraftArgument]) -> str:
    """The last of the `arguments` is required."""
    bound = {name: above.name for name, above in argument.parents.items()}
    # Beside a claim, a parent that no argument fills is a mistake unless the file says so.
    bound |= {name: "null" for name in argument.source.links if name not in bound}
    binds = [f"{name}: {other}" for name, other in bound.items() if name != other]
    keys = ["required: true"] if argument is arguments[-1] else []
    if binds:
        keys.append(f"bind: {mapping(binds)}")
    return mapping([f"source: {argument.source.name}", *keys]) if keys else argument.source.name


def _shown(argument: DraftArgument) -> str:
    if not argument.source.whole_title:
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
