import json

import pytest

import cluster as clusters
import relay as relays
import tidemark_spark
from source import SHAPE, Source
from stack import spark as sparks
from stack.aws import BUCKET
from stack.install import TIDEMARK
from stack.tidemark import Tidemark


@pytest.fixture(scope="session")
def cluster(folder):
    with clusters.serve(folder / "cluster") as served:
        yield served


@pytest.fixture(scope="session")
def relay(s3):
    with relays.serve(s3.endpoint) as served:
        yield served


@pytest.fixture(scope="session")
def on_cluster(folder, cluster, postgres_on_s3):
    """A session with an executor on each worker. It also reads the tables, as a second opinion."""
    jars = {"spark.executor.extraClassPath": sparks.settings(folder)["spark.driver.extraClassPath"]}
    with sparks.session(folder, cluster.url, cluster.settings(executors=2) | jars) as live:
        live.attach(postgres_on_s3)
        live.sql(f"USE {postgres_on_s3.name}")
        yield live


class Job:
    """A changelog on S3, and a base that the cluster merges it into."""

    def __init__(self, spark, catalog, s3, relay, db):
        self.spark, self.catalog, self.s3, self.db, self.base = spark, catalog, s3.client(), db, f"{db}.base"
        self.tidemark = Tidemark(catalog)
        self.source = Source(self.tidemark, f"{db}.log")
        self.shape = dict(flag.removeprefix("--").split("=") for flag in self.source.first_flags())
        through_relay = {"s3.endpoint": relay.endpoint}
        self.properties = catalog.properties | through_relay
        # Tasks have no catalog, and can write no metadata.
        writable = [f"sql/{db}.db/base*/data/*", f"sql/{db}.db/base/tidemark-scratch/*"]
        self.task_properties = s3.limited_to({"s3:GetObject": [f"sql/{db}.db/*"], "s3:PutObject": writable})
        self.task_properties |= through_relay

    @staticmethod
    def variable(properties):
        return {"TIDEMARK_CATALOG_PROPERTY": ",".join(f"{key}={value}" for key, value in properties.items())}

    def merge(self, executor_env=None, **options):
        where = {"catalog": self.catalog.uri, "catalog_name": self.catalog.name, "warehouse": self.catalog.warehouse}
        return tidemark_spark.merge(
            self.spark.session,
            self.base,
            options=where | {"catalog_property": self.properties} | self.shape | options,
            executor_env=self.variable(self.task_properties) if executor_env is None else executor_env,
            tasks=3,
            binary=str(TIDEMARK),
        )

    def merge_locally(self, base, *flags):
        return self.tidemark.merge(base, f"--changelog={self.source.changelog}", *SHAPE, *flags)

    def metadata(self, table):
        key = self.spark.metadata_location(table).removeprefix(f"s3://{BUCKET}/")
        return json.load(self.s3.get_object(Bucket=BUCKET, Key=key)["Body"])

    def state(self, table):
        return json.loads(self.metadata(table)["properties"]["tidemark.state"])

    def merged_events(self):
        runs = [json.loads(snapshot["summary"]["tidemark.run"]) for snapshot in self.metadata(self.base)["snapshots"]]
        return [run["events"] for run in runs if "events" in run]

    def objects(self):
        pages = self.s3.get_paginator("list_objects_v2").paginate(Bucket=BUCKET, Prefix=f"sql/{self.db}.db/base")
        return {f"s3://{BUCKET}/{item['Key']}" for page in pages for item in page["Contents"]}

    def scratch(self):
        return {name for name in self.objects() if "/tidemark-scratch/" in name}

    def orphans(self):
        tables = [self.base, self.state(self.base)["tombstones"]["table"]]
        named = self.spark.sql(" UNION ALL ".join(f"SELECT file_path FROM {table}.all_files" for table in tables))
        return {name for name in self.objects() if "/data/" in name} - {row.file_path for row in named}

    def check(self, merges):
        """The base equals the source, after so many merges that each took one batch, and no scratch file is left."""
        self.source.check(self.spark, self.base)
        assert self.merged_events() == [60] * merges
        assert self.state(self.base)["watermark"] == self.source.watermark
        assert self.scratch() == set()


@pytest.fixture
def job(on_cluster, postgres_on_s3, s3, relay, db):
    return Job(on_cluster, postgres_on_s3, s3, relay, db)


@pytest.fixture
def behind(job):
    """A job whose base has had one batch of events, and lacks the next."""
    job.source.change()
    job.merge_locally(job.base, "--format-version=3", "--partition-by=bucket(4,id)")
    job.source.change()
    return job
