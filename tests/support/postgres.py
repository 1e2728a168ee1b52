"""A throwaway PostgreSQL cluster."""

import itertools
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psutil

from .programs import free_port, listening, program, unprivileged

HOW = "install Debian's postgresql"
PASSWORD = "p@ss:/#%0S"


class Cluster:
    """`owner` and `reader` need no password. `guest` needs PASSWORD."""

    def __init__(self, *settings):
        self._bin = Path(program("initdb", HOW)).resolve().parent
        self.folder = Path(tempfile.mkdtemp(prefix="typeahead-pg-"))
        if unprivileged():
            shutil.chown(self.folder, "nobody")
        self.port = free_port()
        self._settings = ["fsync=off", "full_page_writes=off", "wal_init_zero=off"]
        self._settings += ["listen_addresses=127.0.0.1", f"port={self.port}"]
        self._settings += [f"unix_socket_directories={self.folder}", *settings]
        self._numbers = itertools.count()

    def __enter__(self):
        data = self.folder / "data"
        # A collation that is not code-point order, as in most real databases.
        locale = ["--locale=C.UTF-8", "--locale-provider=icu", "--icu-locale=en-US"]
        self._run("initdb", "-D", data, "-U", "owner", "-E", "UTF8", "--no-sync", *locale)
        rules = "host all guest 127.0.0.1/32 scram-sha-256\nhost all all 127.0.0.1/32 trust\n"
        (data / "pg_hba.conf").write_text(rules)
        self.start()
        self.sql(
            f"CREATE ROLE reader LOGIN; CREATE ROLE guest LOGIN PASSWORD '{PASSWORD}' IN ROLE reader"
        )
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        options = " ".join(f"-c {setting}" for setting in self._settings)
        log = self.folder / "log"
        self._run("pg_ctl", "-D", self.folder / "data", "-l", log, "-o", options, "-w", "start")

    def stop(self):
        if (self.folder / "data/postmaster.pid").exists():
            self._run("pg_ctl", "-D", self.folder / "data", "-m", "fast", "-w", "stop")

    @contextmanager
    def out_of_reach(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def processes(self):
        pid = int((self.folder / "data/postmaster.pid").read_text().split()[0])
        return [psutil.Process(pid), *psutil.Process(pid).children()]

    def sql(self, script, database="postgres"):
        command = [
            self._bin / "psql",
            "-XqAt",
            "-v",
            "ON_ERROR_STOP=1",
            self.url(database, "owner"),
        ]
        environment = {**os.environ, "PGCLIENTENCODING": "UTF8"}
        done = subprocess.run(
            command, input=script, capture_output=True, encoding="utf-8", env=environment
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def url(self, database, role="reader"):
        return f"postgresql://{role}@127.0.0.1:{self.port}/{database}"

    def create(self, script="", options=""):
        """A new database whose tables `reader` can select from."""
        name = f"test{next(self._numbers)}"
        self.sql(f"CREATE DATABASE {name} {options}")
        self.sql(f"ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO reader; {script}", name)
        return name

    def running(self, database):
        """How many of our statements are at work, or hold a transaction open."""
        ours = f"application_name = 'typeahead' AND datname = '{database}'"
        return int(
            self.sql(f"SELECT count(*) FROM pg_stat_activity WHERE {ours} AND state <> 'idle'")
        )

    def connections(self, database):
        return int(self.sql(f"SELECT count(*) FROM pg_stat_activity WHERE datname = '{database}'"))

    @contextmanager
    def behind_pgbouncer(self, connections=2):
        """Yields the port of a PgBouncer in transaction mode, with so many server connections."""
        command, port = program("pgbouncer", "install Debian's pgbouncer"), free_port()
        (self.folder / "users").write_text('"reader" ""\n"owner" ""\n')
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port}\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = trust\nauth_file = {self.folder}/users\n"
            f"pool_mode = transaction\ndefault_pool_size = {connections}\nserver_login_retry = 0\n"
        )
        with listening([command, self.folder / "pgbouncer.ini"], port, **unprivileged()):
            yield port

    def _run(self, name, *arguments):
        command = [self._bin / name, *arguments]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **unprivileged())
