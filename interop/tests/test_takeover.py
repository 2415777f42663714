"""tidemark takes over other engines' tables, and hands its own to Spark."""

import pytest
from source import Source, merge_into

from stack.processes import java, started

COLUMNS = ["id", "seq", "city"]
DATA, POSITIONS, EQUALITIES = 0, 1, 2


def contents(spark, table):
    return {content for (content,) in spark.sql(f"SELECT content FROM {table}.files")}


def take_over(spark, tidemark, source, base, *flags):
    source.change()
    tidemark.merge(base, "--adopt", *source.first_flags(), *flags)
    source.change()
    assert tidemark.merge(base)["watermark"] == source.watermark
    source.check(spark, base)


@pytest.mark.parametrize(
    ("version", "mode", "flags"),
    [
        pytest.param(1, "copy-on-write", ["--format-version=3", "--mode=merge-on-read"], id="v1 to v3"),
        pytest.param(2, "merge-on-read", [], id="v2"),
        pytest.param(2, "merge-on-read", ["--format-version=3"], id="v2 to v3"),
        pytest.param(3, "merge-on-read", [], id="v3"),
    ],
)
def test_from_spark(spark, tidemark, db, version, mode, flags):
    source, base = Source(tidemark, f"{db}.log"), f"{db}.base"
    for commit in range(3):
        merged = source.seq
        source.change()
        if commit == 0:
            # A delete file for a whole partition cannot be replaced, only outranked.
            spark.sql(f"""CREATE TABLE {base} (id bigint, seq bigint, city string) PARTITIONED BY (city) TBLPROPERTIES (
                'format-version' = '{version}', 'write.merge.mode' = '{mode}', 'write.delete.granularity' = 'partition',
                'write.metadata.compression-codec' = 'gzip')""")
        merge_into(spark, base, source.changelog, COLUMNS, after=merged)
    assert (POSITIONS in contents(spark, base)) == (version > 1)
    if not flags:  # the other cases replay the whole changelog
        ((merged,),) = spark.sql(f"SELECT snapshot_id FROM {source.changelog}.refs")
        flags = [f"--after-snapshot={merged}"]
    take_over(spark, tidemark, source, base, *flags)


def test_from_flink_upserts(spark, tidemark, lake, db, tmp_path):
    source, batches = Source(tidemark, f"{db}.log"), [tmp_path / f"{n}.csv" for n in range(2)]
    for batch in batches:
        batch.write_text("".join("{op},{id},{seq},{city}\n".format(**event) for event in source.change()))
    bases = {f"{db}.v2": (2, ""), f"{db}.v3": (3, "PARTITIONED BY (bucket(2, id))")}
    for base, (version, spec) in bases.items():
        spark.sql(f"""CREATE TABLE {base} (id bigint NOT NULL, seq bigint, city string) {spec}
            TBLPROPERTIES ('format-version' = '{version}')""")
    command = java("tidemark.interop.Upserts", ",".join(bases), ",".join(map(str, batches)), *lake.java_arguments())
    with started(command, tmp_path / "flink.log") as flink:
        flink.finish()
    for base in bases:
        assert EQUALITIES in contents(spark, base)
        assert spark.rows(f"SELECT * FROM {base}") == source.rows()
    take_over(spark, tidemark, source, f"{db}.v2")
    take_over(spark, tidemark, source, f"{db}.v3", "--mode=copy-on-write")


@pytest.mark.parametrize("version", [2, 3])
def test_back_to_spark(spark, tidemark, db, version):
    source, base = Source(tidemark, f"{db}.log"), f"{db}.base"
    for commit in range(3):
        source.change()
        # As with Debezium, the order and the event time end up in columns of tidemark's own.
        tidemark.merge(base, *source.first_flags(), "--metadata-columns=seq,ts", f"--format-version={version}")
        if commit == 1:
            tidemark.run("maintain", f"--base={base}", "--full")
    assert POSITIONS in contents(spark, base)

    tidemark.run("pause", f"--base={base}", "--reason=back to Spark")
    (changelog,) = tidemark.run("status", f"--table={base}")["changelogs"]
    source.change()
    ((cursor,),) = spark.sql(f"SELECT max(seq) FROM {source.changelog} VERSION AS OF {changelog['cursor']}")

    def spark_goes_on(merged):
        merge_into(spark, base, source.changelog, ["id", "city"], after=merged)
        assert spark.rows(f"SELECT id, city FROM {base}") == spark.rows(
            f"SELECT id, max_by(city, seq) FROM {source.changelog} GROUP BY id HAVING max_by(op, seq) != 'd'"
        )

    spark_goes_on(cursor)
    # UPDATE SET * and INSERT * need those columns gone.
    spark.sql(f"ALTER TABLE {base} DROP COLUMNS _tidemark_seq, _tidemark_event_timestamp")
    assert spark.session.table(base).columns == ["id", "city"]
    merged = source.seq
    source.change()
    spark_goes_on(merged)
