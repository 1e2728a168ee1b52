"""A throwaway MariaDB or MySQL server."""

import asyncio
import getpass
import itertools
import os
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import asyncmy

from .programs import ROOT, free_port, lacking, listening, program

PASSWORD = "p@ss:/#%0é"


class Server:
    """`owner` and `reader` need no password. `guest` needs PASSWORD."""

    def __init__(self, kind):
        self.kind, self.port = kind, free_port()
        self._numbers, self._running = itertools.count(), ExitStack()

    def __enter__(self):
        self.folder = Path(
            self._running.enter_context(tempfile.TemporaryDirectory(prefix="typeahead-my-"))
        )
        common = ["--no-defaults", f"--datadir={self.folder}/data", f"--user={getpass.getuser()}"]
        quick = [
            "--innodb-flush-log-at-trx-commit=0",
            "--skip-innodb-doublewrite",
            "--innodb-flush-method=nosync",
        ]
        if self.kind == "mariadb":
            how = "install Debian's mariadb-server"
            server, own = program("mariadbd", how), ["--max-recursive-iterations=1000000"]
            setup = [program("mariadb-install-db", how), *common, "--skip-test-db"]
            setup.append("--auth-root-authentication-method=normal")
        else:
            server, own = _mysqld(), ["--mysqlx=OFF", "--skip-log-bin", "--performance-schema=OFF"]
            own.append("--cte-max-recursion-depth=1000000")
            setup = [server, *common, *quick, "--initialize-insecure"]
        subprocess.run(setup, check=True, capture_output=True)
        place = [
            f"--socket={self.folder}/socket",
            "--bind-address=127.0.0.1",
            f"--port={self.port}",
        ]
        self._running.enter_context(listening([server, *common, *quick, *own, *place], self.port))
        users = "DROP USER IF EXISTS ''@localhost; CREATE USER owner, reader;"
        users += f"CREATE USER guest IDENTIFIED BY '{PASSWORD}'; GRANT ALL ON *.* TO owner"
        _wait(run(self.port, None, users, "root"))
        return self

    def __exit__(self, *_):
        self._running.close()

    def sql(self, script, database=None):
        return _wait(run(self.port, database, script))

    def url(self, database, role="reader"):
        return f"{self.kind}://{role}@127.0.0.1:{self.port}/{database}"

    def create(self, script=""):
        """A new database whose tables `reader` can select from."""
        name = f"test{next(self._numbers)}"
        grant = f"CREATE DATABASE {name} CHARACTER SET utf8mb4; GRANT SELECT ON {name}.* TO reader, guest"
        _wait(run(self.port, None, grant, "root"))
        self.sql(script or "DO 0", name)
        return name

    @contextmanager
    def out_of_reach(self):
        """For `reader`, on MariaDB. That is much quicker than a restart."""
        _wait(run(self.port, None, "ALTER USER reader ACCOUNT LOCK; KILL USER reader", "root"))
        try:
            yield
        finally:
            _wait(run(self.port, None, "ALTER USER reader ACCOUNT UNLOCK", "root"))

    def running(self, database):
        """How many of our statements are at work."""
        busy = f"user = 'reader' AND db = '{database}' AND command <> 'Sleep'"
        return self.sql(f"SELECT count(*) FROM information_schema.processlist WHERE {busy}")[0][0]


async def run(port, database, script, user="owner"):
    """Takes standard SQL, as the tests write it for all databases. Returns the last rows."""
    mode = "SET sql_mode = 'ANSI_QUOTES,PIPES_AS_CONCAT,NO_BACKSLASH_ESCAPES'"
    options = {"user": user, "database": database, "init_command": mode, "charset": "utf8mb4"}
    connection = await asyncmy.connect(host="127.0.0.1", port=port, **options)
    async with connection, connection.cursor() as cursor:
        await cursor.execute(script)
        while await cursor.nextset():
            pass
        rows = await cursor.fetchall()
        await connection.commit()
        return rows


def _wait(work):
    with ThreadPoolExecutor(1) as thread:  # an async test already has a loop
        return thread.submit(asyncio.run, work).result()


def _mysqld():
    """Debian's mysqld is MariaDB."""
    found = shutil.which("mysqld", path=f"{ROOT}/.tools/mysql/bin{os.pathsep}{os.environ['PATH']}")
    if not found or b"MariaDB" in subprocess.check_output([found, "--version"]):
        lacking("MySQL", "install conda-forge's mysql-server into .tools/mysql")
    return found
