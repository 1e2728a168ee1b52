import gc
import textwrap

import pytest

from support import index_only
from support.backends import INDEX_ONLY, INDEXED, LIVE, MYSQL, Backend
from support.mysql import Server
from support.postgres import Cluster
from support.product import sqlite, typeahead


def pytest_collection_finish():
    gc.freeze()  # or every full collection walks all that was imported


@pytest.fixture(scope="session")
def postgres():
    with Cluster() as cluster:
        yield cluster


@pytest.fixture(scope="session")
def shared_postgres_url(postgres):
    return postgres.url(postgres.create())


@pytest.fixture(scope="session")
def mariadb():
    with Server("mariadb") as server:
        yield server


@pytest.fixture(scope="session")
def mysql():
    with Server("mysql") as server:
        yield server


@pytest.fixture(scope="session")
def firebird(tmp_path_factory):
    index_only.embed_firebird(tmp_path_factory.mktemp("firebird"))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker runs all tests of a server that is slow to start."""
    for item in items:
        for kind in set(
            map(str, getattr(item, "callspec", item).__dict__.get("params", {}).values())
        ):
            if (server := kind.removesuffix("-index")) in MYSQL:
                item.add_marker(pytest.mark.xdist_group(server))


@pytest.fixture(params=[*LIVE, *INDEXED])
def backend(request, tmp_path):
    kind, url = request.param.removesuffix("-index"), None
    if kind == "postgresql":
        url = request.getfixturevalue("shared_postgres_url")
    elif kind in (*MYSQL, "firebird") and (server := request.getfixturevalue(kind)):
        url = server.url(server.create())
    return Backend(request.param, tmp_path, url)


@pytest.fixture
def write(tmp_path):
    """Writes a file, by default the YAML file, and returns its path."""

    def write(text, name="typeahead.yaml"):
        file = tmp_path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(text).lstrip("\n"), "utf-8")
        return file

    return write


@pytest.fixture(params=LIVE)
def database(request, tmp_path):
    """Makes a database of each kind from a script, and returns its URL."""

    def create(script):
        if request.param == "sqlite":
            return f"sqlite:///{sqlite(tmp_path / 'data.db', script)}"
        server = request.param != "duckdb" and request.getfixturevalue(
            request.param.replace("postgresql", "postgres")
        )
        if request.param in INDEX_ONLY:
            return index_only.create(request.param, tmp_path, script)
        create.server, create.name = server, server.create(script)
        return server.url(create.name)

    create.kind = request.param
    return create


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The demo's folder, and what its first run printed."""
    folder = tmp_path_factory.mktemp("demo")
    return folder, typeahead("demo", folder).stdout


@pytest.fixture(autouse=True)
def own_cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
