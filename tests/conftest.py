import gc
import textwrap

import pytest

from support.backends import INDEXED, LIVE, Backend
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


@pytest.fixture(params=[*LIVE, *INDEXED])
def backend(request, tmp_path):
    on_postgres = request.param.startswith("postgresql")
    return Backend(
        request.param, tmp_path, on_postgres and request.getfixturevalue("shared_postgres_url")
    )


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
        postgres = request.getfixturevalue("postgres")
        return postgres.url(postgres.create(script))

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
