"""Catalogs, each described twice: for tidemark, and for Iceberg's Java library."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

from . import aws
from .install import FAST_JVM, INTEROP
from .postgres import Database
from .processes import HOST, free_port, get, java, started

TOKEN = "loopback-only-token"
_FILE_IO = {"io-impl": "org.apache.iceberg.io.ResolvingFileIO"}


@dataclass(frozen=True)
class Catalog:
    name: str
    uri: str
    warehouse: str
    properties: dict[str, str] = field(default_factory=dict)
    java: dict[str, str] = field(default_factory=dict)

    def flags(self) -> list[str]:
        flags = [f"--catalog={self.uri}", f"--catalog-name={self.name}", f"--warehouse={self.warehouse}"]
        return flags + [f"--catalog-property={key}={value}" for key, value in self.properties.items()]

    def java_arguments(self) -> list[str]:
        return [f"{key}={value}" for key, value in self.java.items()]


def sql(name: str, database: Database, warehouse: str, storage: dict[str, str]) -> Catalog:
    jdbc = {"type": "jdbc", "uri": database.jdbc(), "warehouse": warehouse, "jdbc.schema-version": "V1"}
    return Catalog(name, database.uri(), warehouse, storage, jdbc | _FILE_IO | storage)


def glue(name: str, endpoint: str, warehouse: str, storage: dict[str, str]) -> Catalog:
    shared = storage | {"glue.endpoint": endpoint}
    ours = {"glue.region": aws.REGION, "glue.access-key-id": aws.KEY, "glue.secret-access-key": aws.SECRET}
    # Java takes Glue's credentials from the system properties that spark.py sets.
    return Catalog(name, "glue://", warehouse, shared | ours, shared | {"type": "glue", "warehouse": warehouse})


def rest(name: str, port: int, warehouse: str, storage: dict[str, str]) -> Catalog:
    uri, shared = f"http://{HOST}:{port}", storage | {"token": TOKEN}
    client = {"type": "rest", "uri": uri, "warehouse": warehouse, "rest.auth.type": "oauth2"}
    client |= {"token-refresh-enabled": "false", "oauth2-server-uri": uri, "rest-metrics-reporting-enabled": "false"}
    return Catalog(name, uri, warehouse, shared, shared | client | _FILE_IO)


@contextmanager
def serve_rest(folder: Path, *backends: Catalog) -> Iterator[int]:
    """Serve catalogs over REST, and yield the port. A client picks one by its warehouse."""
    port = free_port()
    described = [" ".join([backend.name, *backend.java_arguments()]) for backend in backends]
    command = java("org.apache.iceberg.rest.RestServer", str(port), TOKEN, *described)
    with started(command, folder / "rest.log") as server:
        server.until(lambda: get(port, "/v1/config")[0] == 401)
        yield port


@contextmanager
def serve_hive(name: str, folder: Path) -> Iterator[Catalog]:
    """Serve a metastore. It makes each table's folder itself and has no S3 client, so the tables are local."""
    port, warehouse, log = free_port(), f"file://{folder}/hive", folder / "hive.log"
    program: list[str | Path] = ["-cp", f"{files('pyspark')}/jars/*", INTEROP / "java" / "hive" / "Metastore.java"]
    with started(["java", *FAST_JVM, "-Xmx1g", *program, str(port), warehouse], log, cwd=folder) as server:
        server.until(lambda: "The metastore is listening" in log.read_text())
        uri = f"thrift://{HOST}:{port}"
        yield Catalog(name, uri, warehouse, java={"type": "hive", "uri": uri, "warehouse": warehouse})
