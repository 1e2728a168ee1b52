"""Advice as something to run: a SQL script, or an Alembic revision."""

import contextlib
import io
import re
import uuid
from pathlib import Path

from alembic.script import ScriptDirectory
from alembic.util import CommandError

from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.observability.printable import printable

from .advice import Advice, Change


def as_sql(advice: Advice) -> str:
    lines = [f"-- {printable(remark)}" for remark in advice.remarks]
    if not advice.changes:
        return "\n".join([*lines, f"-- No index is missing in {printable(advice.database)}."])
    lines.append(
        f"-- For {printable(advice.database)}. Run it as the tables' owner, outside a transaction."
    )
    for change in advice.changes.values():
        lines += ["", f"-- {printable(change.purpose)}", *(f"{sql};" for sql in change.create)]
    return "\n".join([*lines, "", *(f"{sql};" for sql in advice.afterwards)]).rstrip()


def write_revision(advice: Advice, folder: Path) -> tuple[Path | None, list[Path]]:
    """After the head of the Alembic environment in `folder`, from that environment's template.

    Returns the new revision, if one is needed, and the earlier ones that have some of the indexes.
    """
    try:
        if not (folder / "script.py.mako").is_file():
            raise CommandError("it has no script.py.mako; name the folder that holds env.py")
        revisions = ScriptDirectory(str(folder))
        earlier = {
            index: Path(revision.path)
            for revision in revisions.walk_revisions()
            for index in re.findall(r"typeahead_\w+", Path(revision.path).read_text("utf-8"))
            if index in advice.changes
        }
        changes = [change for index, change in advice.changes.items() if index not in earlier]
        written = _generate(revisions, changes, advice.afterwards) if changes else None
    except CommandError as error:
        raise SourceFailure(f"cannot write a revision in {folder}: {error}") from None
    return written, sorted(set(earlier.values()))


def _generate(revisions: ScriptDirectory, changes: list[Change], afterwards: list[str]) -> Path:
    with contextlib.redirect_stdout(io.StringIO()):
        script = revisions.generate_revision(
            uuid.uuid4().hex[:12],
            "Add indexes for type-ahead",
            upgrades=_block([*(sql for change in changes for sql in change.create), *afterwards]),
            downgrades=_block([change.drop for change in changes]),
        )
    assert script
    return Path(script.path)


def _block(statements: list[str]) -> str:
    escaped = (sql.replace(":", "\\:") for sql in statements)  # or it would be a parameter
    calls = (f"        op.execute({sql!a})" for sql in escaped)
    return "\n".join(["with op.get_context().autocommit_block():", *calls])
