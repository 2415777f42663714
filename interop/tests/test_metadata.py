"""What we write beside the rows is what Iceberg's Java library writes, or can read."""

import pytest
from samples import EDGES, edge, select

from stack.rows import canonical

SHAPE = ("--key=id", "--order-by=seq", "--op-column=op")
BUCKETED = [name for name in EDGES if name not in ("flag", "ratio", "weight")]
SPECS = {
    "none": [],
    # iceberg-go can write one decimal in a spec.
    "identity": [name for name in EDGES if name not in ("price", "total")],
    "bucket": [f"bucket(1000,{name})" for name in BUCKETED],
    "truncate": [f"truncate(2,{name})" for name in ("small", "big", "price", "city", "raw")],
    "coarse_time": ["year(born)", "month(created)", "day(wall)"],
    "fine_time": ["day(born)", "hour(created)", "hour(wall)"],
}


@pytest.fixture(scope="module")
def log(spark):
    spark.sql("CREATE NAMESPACE metadata")
    columns = select({name: edge(name, "id") for name in EDGES})
    spark.sql(f"""CREATE TABLE metadata.log USING iceberg
        AS SELECT id, 1 AS seq, 'c' AS op, {columns} FROM range(0, 6, 1, 1)""")
    return "metadata.log"


@pytest.mark.parametrize("spec", SPECS)
def test_partitions_and_metrics_equal_sparks(spark, tidemark, log, spec):
    ours, theirs, fields = f"metadata.{spec}_ours", f"metadata.{spec}_theirs", ",".join(SPECS[spec])
    tidemark.merge(ours, f"--changelog={log}", *SHAPE, f"--partition-by={fields or 'none'}")
    clause = f"PARTITIONED BY ({fields})" if fields else ""
    spark.sql(f"CREATE TABLE {theirs} USING iceberg {clause} AS SELECT * EXCEPT (op) FROM {log}")

    def described(table):
        files = []
        for file in spark.sql(f"SELECT * FROM {table}.files"):
            facts = {name: list(metrics[1:]) for name, metrics in file.readable_metrics.asDict().items()}
            files += [(file.readable_metrics.id.lower_bound, *fact) for fact in facts.items()]
            files += [(file.readable_metrics.id.lower_bound, "partition", list(file.partition) if fields else [])]
        (manifest,) = spark.sql(f"SELECT partition_summaries FROM {table}.manifests")
        return canonical(files) + [repr(summary) for summary in manifest.partition_summaries]

    assert described(ours) == described(theirs)


def test_variants(spark, tidemark, db):
    spark.sql(f"CREATE NAMESPACE {db}")
    log, base = f"{db}.log", f"{db}.base"
    spark.sql(f"CREATE TABLE {log} (id int, seq int, op string, doc variant) TBLPROPERTIES ('format-version' = '3')")
    spark.sql(f"""INSERT INTO {log} VALUES (1, 1, 'c', parse_json('{{"a": [1, 2.5, "x"]}}')), (2, 1, 'c', NULL)""")
    tidemark.merge(base, f"--changelog={log}", *SHAPE, "--format-version=3")
    assert spark.rows(f"SELECT id, doc FROM {base}") == canonical([(1, '{"a":[1,2.5,"x"]}'), (2, None)])


def test_spark_reads_changelogs_and_side_tables(spark, tidemark, db):
    log, base = f"{db}.log", f"{db}.base"
    lines = '{"id":1,"seq":1,"op":"d"}\n{"id":2,"seq":1,"op":"?"}\n{"id":3,"seq":1,"op":"c"}\n{"id":\n'
    tidemark.run("append", f"--changelog={log}", "--on-bad-row=quarantine", "-", stdin=lines)
    tidemark.merge(base, f"--changelog={log}", *SHAPE, "--on-bad-row=quarantine")
    found = {}
    for table in spark.sql(f"SHOW TABLES IN {db}"):
        name = f"{db}.{table.tableName}"
        found[table.tableName.rsplit("_", 1)[0]] = len(spark.vectorized_rows(f"SELECT * FROM {name}"))
    assert found == {"log": 3, "log_files": 1, "log_rejected": 1, "base": 1, "base_tombstones": 1, "base_quarantine": 1}
