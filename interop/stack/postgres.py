"""PostgreSQL, as a source database and as the home of SQL catalogs."""

import os
import pwd
import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psycopg

from .install import PROGRAMS, WORK
from .processes import HOST, free_port, started

USER, PASSWORD = "postgres", "loopback-only"


@dataclass(frozen=True)
class Database:
    port: int
    name: str = "postgres"

    def uri(self, user: str = USER) -> str:
        return f"postgresql://{user}:{PASSWORD}@{HOST}:{self.port}/{self.name}"

    def jdbc(self) -> str:
        return f"jdbc:postgresql://{HOST}:{self.port}/{self.name}?user={USER}&password={PASSWORD}"

    def sql(self, statement: str) -> list[tuple[Any, ...]]:
        with psycopg.connect(self.uri(), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def create(self, name: str) -> "Database":
        """Add a database to the same server."""
        self.sql(f"CREATE DATABASE {name}")
        return Database(self.port, name)

    def answers(self) -> bool:
        try:
            return bool(self.sql("SELECT 1"))
        except psycopg.OperationalError:
            return False


@contextmanager
def serve(logs: Path) -> Iterator[Database]:
    # The data lies outside pytest's folder, which only its owner may enter.
    with tempfile.TemporaryDirectory(dir=WORK, prefix="postgres-") as folder:
        options: dict[str, Any] = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        Path(folder, "password").write_text(PASSWORD)
        log, database = logs / "postgres.log", Database(free_port())
        flags = ["-U", USER, "--pwfile=password", "--auth=scram-sha-256", "--no-sync", "--no-locale", "-E", "UTF8"]
        with started([PROGRAMS / "bin" / "initdb", "-D", "data", *flags], log, **options) as initdb:
            initdb.finish()
        settings = [f"--listen_addresses={HOST}", f"--port={database.port}", "--unix_socket_directories="]
        settings += ["--wal_level=logical", "--fsync=off"]
        command: list[str | Path] = [PROGRAMS / "bin" / "postgres", "-D", "data", *settings]
        with started(command, log, signal.SIGQUIT, **options) as server:
            server.until(database.answers)
            yield database
