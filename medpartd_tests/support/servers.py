"""Real database servers on loopback, each in a folder of its own that is removed afterwards."""

import itertools
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

PASSWORD = "s3cr@t/pa%ss:word"  # with every character that a URL gives a meaning to
_numbers = itertools.count()


def _program(name):
    postgres = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin", *map(str, postgres)]))
    if not found:
        raise RuntimeError(f"{name} is not installed; on Debian: apt-get install postgresql mariadb-server")
    return found


class Server:
    """`owner` may do anything, and `reader` only SELECT. Both have PASSWORD."""

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="medpartd-"))
        self._account = {}
        if os.geteuid() == 0:  # no server runs as root
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            self._account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self._process = None
        try:
            if self._spawn(self._install()).wait():
                raise RuntimeError((self.folder / "log").read_text())
            self.start()
            self._add_users()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        self._process = self._spawn(self._serve())
        due = time.monotonic() + 60
        while self._process.poll() is None and time.monotonic() < due:
            with suppress(Exception), closing(self.connect()):
                return
            time.sleep(0.05)
        raise RuntimeError((self.folder / "log").read_text())

    def stop(self):
        if self._process:
            self._process.send_signal(self.stop_signal)
            self._process.wait()

    def execute(self, script, database=None):
        with closing(self.connect(database)) as connection, closing(connection.cursor()) as cursor:
            cursor.execute(script)
            rows = [tuple(row) for row in cursor.fetchall()] if cursor.description else []
            while cursor.nextset():
                pass
            return rows

    def create(self, script, name=None):
        name = name or f"shop{next(_numbers)}"
        self.execute(f"CREATE DATABASE {name}")
        self.execute(script, name)
        self.execute(self.grant.format(name), name)
        return name

    def url(self, database, user="owner"):
        """It needs PASSWORD in the variable DB_PASSWORD."""
        return f"{self.scheme}://{user}:${{DB_PASSWORD}}@127.0.0.1:{self.port}/{database}"

    def _spawn(self, command):
        with (self.folder / "log").open("a") as log:
            return subprocess.Popen(
                command, cwd=self.folder, stdout=log, stderr=log, start_new_session=True, **self._account
            )


class Postgres(Server):
    dialect, scheme, stop_signal = "postgres", "postgresql", signal.SIGINT
    grant = "GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader"

    def connect(self, database=None):
        import psycopg

        return psycopg.connect(
            host="127.0.0.1",
            port=self.port,
            user="owner",
            password=PASSWORD,
            dbname=database or "postgres",
            autocommit=True,
        )

    def running(self):
        return self.execute(
            "SELECT query FROM pg_stat_activity WHERE application_name = 'medpartd' AND state = 'active'"
        )

    def _install(self):
        (self.folder / "password").write_text(PASSWORD)
        (self.folder / "password").chmod(0o644)
        options = (
            "-D data -U owner --pwfile password --auth scram-sha-256 --encoding UTF8 --no-locale --no-sync"
        )
        return [_program("initdb"), *options.split()]

    def _serve(self):
        return [_program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F"]

    def _add_users(self):
        self.execute(f"CREATE ROLE reader LOGIN PASSWORD '{PASSWORD}'")


class Mariadb(Server):
    dialect, scheme, stop_signal = "mysql", "mysql", signal.SIGTERM
    daemon = "mariadbd"
    log_size = "--innodb-log-file-size=4M"
    grant = "GRANT SELECT ON {}.* TO reader@'127.0.0.1'"

    def connect(self, database=None):
        import pymysql

        return pymysql.connect(
            host="127.0.0.1",
            port=self.port,
            user="owner",
            password=PASSWORD,
            database=database,
            autocommit=True,
            client_flag=pymysql.constants.CLIENT.MULTI_STATEMENTS,
        )

    def running(self):
        return self.execute(
            "SELECT info FROM information_schema.processlist "
            "WHERE command = 'Query' AND id != CONNECTION_ID()"
        )

    def _install(self):
        (self.folder / "users.sql").write_text(
            f"CREATE USER IF NOT EXISTS owner@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';\n"
            "GRANT ALL ON *.* TO owner@'127.0.0.1' WITH GRANT OPTION;\n"
        )
        (self.folder / "users.sql").chmod(0o644)
        return self._initialize()

    def _initialize(self):
        return [_program("mariadb-install-db"), *self._options(), "--skip-test-db"]

    def _serve(self):
        files = [
            f"--{name}={self.folder / file}"
            for name, file in (("socket", "socket"), ("init-file", "users.sql"))
        ]
        return [
            _program(self.daemon),
            *self._options(),
            *files,
            "--bind-address=127.0.0.1",
            f"--port={self.port}",
        ]

    def _options(self):
        small = [self.log_size, "--innodb-flush-log-at-trx-commit=0", "--character-set-server=utf8mb4"]
        return ["--no-defaults", f"--datadir={self.folder / 'data'}", "--skip-name-resolve", *small]

    def _add_users(self):
        self.execute(f"CREATE USER reader@'127.0.0.1' IDENTIFIED BY '{PASSWORD}'")


class Mysql(Mariadb):
    """Oracle's, from 8.0.30 on."""

    daemon, log_size = "mysqld", "--innodb-redo-log-capacity=8M"

    def _initialize(self):
        return [_program(self.daemon), *self._options(), "--initialize-insecure"]

    def _options(self):
        # With its binary log on, MySQL refuses to create a function that may write.
        return [*super()._options(), "--mysqlx=OFF", "--skip-log-bin", "--secure-file-priv="]


SERVERS = {"postgres": Postgres, "mariadb": Mariadb}
# MariaDB installs a link called mysqld too.
if Path(shutil.which("mysqld") or "").resolve().name == "mysqld":
    SERVERS["mysql"] = Mysql


def engines_of(*dialects):
    """Test parameters: each dialect's servers, or the dialect itself where it needs none."""
    params = []
    for dialect in dialects:
        names = [name for name, server in SERVERS.items() if server.dialect == dialect]
        params += [pytest.param(name, marks=pytest.mark.server) for name in names] or [dialect]
    return params
