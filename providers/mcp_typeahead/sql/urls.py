"""Database URLs as people paste them."""

from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from .lexer import DialectName

_DIALECTS: dict[str, DialectName] = {
    "sqlite": "sqlite",
    "sqlite3": "sqlite",
    "postgres": "postgresql",
    "postgresql": "postgresql",
}
_FORMS = "write sqlite:///FILE or postgresql://USER@HOST/DATABASE"


@dataclass(frozen=True)
class Address:
    """Where a database is and how to connect. Printing it never shows the password."""

    url: URL
    pool_size: int = 8
    pgbouncer: bool = False

    @property
    def dialect(self) -> DialectName:
        return _DIALECTS[self.url.drivername]

    def __str__(self) -> str:
        return self.url.set(query={})._replace(password=None).render_as_string()

    def __repr__(self) -> str:
        return f"Address({self})"


def parse_url(text: str, folder: Path, password: str | None = None) -> URL:
    """Raises `ValueError`, with a message that quotes nothing which could be a password."""
    escape = "give a password that holds @ : / or # as `password:`"
    try:
        url = make_url(text.strip())
    except (ArgumentError, ValueError):
        raise ValueError(f"this is not a database URL; {_FORMS}, and {escape}") from None
    dialect = _DIALECTS.get(url.get_backend_name().lower())
    if dialect is None:
        raise ValueError(f"{url.get_backend_name()} is not supported; {_FORMS}")
    if dialect == "sqlite":
        return URL.create(dialect, database=str(_sqlite_file(url, folder)))
    if "@" in f"{url.host}{url.database}":
        raise ValueError(f"the URL has a second @; {escape}")
    password = (
        password or url.password or next(iter(url.normalized_query.get("password", ())), None)
    )
    return url.difference_update_query(["password"]).set(drivername=dialect, password=password)


def _sqlite_file(url: URL, folder: Path) -> Path:
    if url.host or not url.database or url.database == ":memory:":
        raise ValueError(
            "this names no file; write sqlite:///relative.db or sqlite:////absolute.db"
        )
    file = folder / Path(url.database.removeprefix("file:")).expanduser()
    if not file.is_file():
        raise ValueError(f"there is no SQLite file {file}; paths start from the YAML file's folder")
    return file
