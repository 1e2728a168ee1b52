"""Database URLs as people paste them."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import TYPE_CHECKING
from urllib.parse import unquote

from mcp_typeahead.completion.session_settings import SessionSettings
from mcp_typeahead.extras import MissingExtraError, require_extra

from .lexer import DialectName
from .options import mysql, postgresql
from .options.certificates import with_full_paths

if TYPE_CHECKING:  # a file without a database does not load SQLAlchemy
    from sqlalchemy import URL

_DIALECTS: dict[str, DialectName] = {
    "sqlite": "sqlite",
    "sqlite3": "sqlite",
    "postgres": "postgresql",
    "postgresql": "postgresql",
    "mysql": "mysql",
    "mysql2": "mysql",
    "mariadb": "mysql",
    "duckdb": "duckdb",
}
# SQLAlchemy's parser takes one host, but a list as the option `host`.
_HOST_LIST = re.compile(
    r"(postgres[\w+]*://(?:[^@/?]*@)?)([^@/?]*,[^@/?]*)((?:/[^?]*)?)(?:\?(.*))?"
)
_PLAIN_SQLITE_URL = re.compile(r"sqlite:///([^?%@:\n]+)")
_DATA_FILES = (".csv", ".tsv", ".tab", ".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".txt")
_DATA_FILES_OF_BYTES = (".xlsx", ".xlsm", ".xls", ".ods", ".parquet")
_FORMS = "write sqlite:///FILE, postgresql://USER@HOST/DATABASE or the like"


class MissingFileError(ValueError):
    def __init__(self, file: Path, kind: str) -> None:
        super().__init__(f"there is no {kind} file {file}; paths start from the YAML file's folder")
        self.file = file


@dataclass(frozen=True)
class Address:
    """Where a database is and how to connect. Printing it never shows the password."""

    place: "URL | Path"  # a path is a SQLite file
    pool_size: int = 8
    pgbouncer: bool = False
    session: SessionSettings = field(default_factory=SessionSettings)

    @property
    def url(self) -> "URL":
        from sqlalchemy import URL

        if isinstance(self.place, Path):
            return URL.create("sqlite", database=str(self.place))
        return self.place

    @property
    def dialect(self) -> DialectName:
        if isinstance(self.place, Path):
            return "sqlite"
        return _DIALECTS.get(self.place.drivername, "other")

    @property
    def file(self) -> Path:
        """Only for SQLite and DuckDB."""
        return self.place if isinstance(self.place, Path) else Path(str(self.place.database))

    @property
    def is_immutable(self) -> bool:
        return not isinstance(self.place, Path) and "immutable" in self.place.query

    @property
    def can_be_live(self) -> bool:
        return self.dialect not in ("duckdb", "other")

    def __str__(self) -> str:
        if isinstance(self.place, Path):
            return f"sqlite:///{self.place}"
        place = {n: v for n, v in self.url.query.items() if n in ("host", "hostaddr", "port")}
        return unquote(self.url.set(query=place)._replace(password=None).render_as_string())

    def __repr__(self) -> str:
        return f"Address({self})"


def parse_place(text: str, folder: Path, password: str | None = None) -> "URL | Path":
    """Like `parse_url`. A plain SQLite file needs no SQLAlchemy, which is slow to import."""
    if plain := _PLAIN_SQLITE_URL.fullmatch(text.strip()):
        return _existing_file(plain[1], folder, "SQLite")
    return parse_url(text, folder, password)


def parse_url(text: str, folder: Path, password: str | None = None) -> "URL":
    """Raises `ValueError`, with a message that quotes nothing which could be a password."""
    from sqlalchemy import URL, make_url
    from sqlalchemy.exc import ArgumentError

    escape = "give a password that holds @ : / or # as `password:`"
    text = re.sub(r"^jdbc:(?=mysql|mariadb)", "", text.strip())
    text = re.sub(r"^(?:mysql://)?(.*@)tcp\((.*?)\)", r"mysql://\1\2", text)  # as Go writes it
    if several := _HOST_LIST.fullmatch(text):
        start, hosts, database, query = several.groups("")
        text = f"{start}{database or '/'}?host={hosts}&{query}"
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise ValueError(f"this is not a database URL; {_FORMS}, and {escape}") from None
    dialect = _DIALECTS.get(url.get_backend_name().lower(), "other")
    _require_driver(dialect, url)
    if dialect == "other":
        return url.set(password=password) if password else url
    if dialect == "duckdb":
        return URL.create(dialect, database=str(_database_file(url, folder, "DuckDB")))
    if dialect == "sqlite":
        is_immutable = str(url.query.get("immutable")).lower() in ("1", "true", "yes", "on")
        options = {"immutable": "1"} if is_immutable else {}
        return URL.create(
            dialect, database=str(_database_file(url, folder, "SQLite")), query=options
        )
    if "@" in f"{url.host}{url.database}":
        raise ValueError(f"the URL has a second @; {escape}")
    password = (
        password or url.password or next(iter(url.normalized_query.get("password", ())), None)
    )
    url = url.difference_update_query(["password"]).set(drivername=dialect, password=password)
    url = with_full_paths(url, folder)
    # Read the options now, so that a bad one is reported when the file is loaded.
    if dialect == "mysql":
        mysql.read_options(url)
    else:
        postgresql.read_options(url)
    return url


def _require_driver(dialect: DialectName, url: "URL") -> None:
    from sqlalchemy.exc import NoSuchModuleError

    name = url.get_backend_name()
    try:
        if module := {"mysql": "asyncmy", "duckdb": "duckdb"}.get(dialect):
            require_extra(dialect, module, f"a {name} database")
        elif dialect == "other":
            found = url.get_dialect()
            if found.is_async:
                raise ValueError(f"{url.drivername} is an async driver; name a plain one")
            found.import_dbapi()
    except MissingExtraError as error:
        raise ValueError(str(error)) from None
    except NoSuchModuleError:
        install = f'install its SQLAlchemy dialect, which may be called "sqlalchemy-{name}"'
        raise ValueError(
            f"{url.drivername} is no database that we know; {install}, or {_FORMS}"
        ) from None
    except ImportError as error:
        raise ValueError(
            f'{url.drivername} needs a driver; install "{error.name or error}"'
        ) from None


def _database_file(url: "URL", folder: Path, kind: str) -> Path:
    if url.host or not url.database or url.database == ":memory:":
        scheme = kind.lower()
        raise ValueError(
            f"this names no file; write {scheme}:///relative.db or {scheme}:////absolute.db"
        )
    return _existing_file(url.database.removeprefix("file:"), folder, kind)


def _existing_file(path: str, folder: Path, kind: str) -> Path:
    file = folder / os.path.expanduser(path)  # noqa: PTH111 (never raises)
    if file.is_dir():
        raise ValueError(f"{file} is a folder; name the {kind} file in it")
    if not file.is_file():
        raise MissingFileError(file, kind)
    _refuse_other_kinds(file)
    return file


def _refuse_other_kinds(file: Path) -> None:
    if file.suffix.lower() in (*_DATA_FILES, *_DATA_FILES_OF_BYTES):
        advice = f"write a source such as {{file: {file.name}, value: COLUMN}}"
        raise ValueError(f"{file.name} is a data file, not a database; {advice}")
    if file.suffix.lower() == ".numbers":
        raise ValueError(f"{file.name} is not a database; export it as .xlsx")


def read_only_uri(file: PurePath, immutable: bool = False) -> str:
    # SQLite refuses a host in a URI, so the server of a UNC path goes into the path.
    uri = re.sub("^file://(?!/)", "file:////", file.as_uri())
    return f"{uri}?mode=ro&immutable=1" if immutable else f"{uri}?mode=ro"
