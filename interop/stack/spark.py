"""A Spark session with the Iceberg runtime."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyspark import SparkContext
from pyspark.sql import SparkSession

from . import aws
from .catalogs import Catalog
from .install import FAST_JVM, jar
from .processes import HOST, PATIENCE
from .rows import canonical


def settings(folder: Path) -> dict[str, str]:
    """What any Spark here needs, local or on a cluster."""
    jars = [jar(name) for name in ("iceberg-spark-runtime-4.1_2.13", "iceberg-aws-bundle", "postgresql")]
    credentials = [f"-Daws.accessKeyId={aws.KEY}", f"-Daws.secretAccessKey={aws.SECRET}"]
    return {
        "spark.driver.host": HOST,
        "spark.driver.bindAddress": HOST,
        "spark.driver.memory": "2g",
        "spark.driver.extraClassPath": os.pathsep.join(map(str, jars)),
        "spark.driver.extraJavaOptions": " ".join([*FAST_JVM, *credentials]),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.local.dir": str(folder / "spill"),
        "spark.sql.warehouse.dir": str(folder / "unused"),
        "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        "spark.sql.session.timeZone": "UTC",
        # The tables are tiny, so planning and compiling are all the cost.
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.artifact.isolation.enabled": "false",
    }


@dataclass(frozen=True)
class Spark:
    session: Any

    def attach(self, catalog: Catalog) -> None:
        """Make a catalog's tables available as NAME.namespace.table. They are never cached."""
        prefix = f"spark.sql.catalog.{catalog.name}"
        self.session.conf.set(prefix, "org.apache.iceberg.spark.SparkCatalog")
        for key, value in (catalog.java | {"cache-enabled": "false"}).items():
            self.session.conf.set(f"{prefix}.{key}", value)

    def sql(self, statement: str) -> list[Any]:
        return list(self.session.sql(statement).collect())

    def rows(self, query: str) -> list[str]:
        return canonical(self.sql(query))

    def metadata_location(self, table: str) -> str:
        util = self.session._jvm.org.apache.iceberg.spark.Spark3Util
        return str(
            util.loadIcebergTable(self.session._jsparkSession, table).operations().current().metadataFileLocation()
        )

    def vectorized_rows(self, query: str) -> list[str]:
        """Like rows, but fail if Spark would not use its vectorized reader."""
        frame = self.session.sql(query)
        plan = frame._jdf.queryExecution().executedPlan().toString()
        if "ColumnarToRow" not in plan:
            raise AssertionError(f"the read is not vectorized:\n{plan}")
        return canonical(frame.collect())


@contextmanager
def session(folder: Path, master: str = "local[2]", more: dict[str, str] | None = None) -> Iterator[Spark]:
    os.environ["PYSPARK_PYTHON"] = sys.executable
    live = SparkSession.builder.master(master).config(map=settings(folder) | (more or {})).getOrCreate()
    try:
        yield Spark(live)
    finally:
        live.stop()
        # PySpark would keep the JVM, and its settings, for the next session.
        gateway, SparkContext._gateway, SparkContext._jvm = SparkContext._gateway, None, None
        gateway.shutdown()
        gateway.proc.stdin.close()
        gateway.proc.wait(PATIENCE)
