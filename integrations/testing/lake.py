"""A pytest plugin: a local warehouse, filled by the real tidemark."""

import json
import os
import subprocess

import pytest


class Lake:
    def __init__(self, path):
        self.path = path

    def run(self, *arguments, stdin=None):
        done = subprocess.run(["tidemark", *arguments, "--json"], input=stdin, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout.splitlines()[-1])

    def append(self, key, time, op="c", changelog="cdc.orders"):
        """Commit one event of 2024-03-01, which takes the watermark to the start of its hour."""
        event = {"id": key, "op": op, "ts": f"2024-03-01T{time}:00Z"}
        self.run("append", f"--changelog={changelog}", "--event-time=ts", "--window=1", "-", stdin=json.dumps(event))

    def merge(self, changelog="cdc.orders", base="db.orders"):
        shape = ["--key=id", "--order-by=ts", "--op-column=op", "--event-time=ts"]
        return self.run("merge", f"--changelog={changelog}", f"--base={base}", *shape)

    def rows(self, table):
        scan = subprocess.check_output(["tidemark", "scan", f"--table={table}", "--output=jsonl"], text=True)
        return [json.loads(line) for line in scan.splitlines()]


@pytest.fixture
def lake(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith("TIDEMARK_"):  # the developer's own catalog is not for tests
            monkeypatch.delenv(name)
    monkeypatch.setenv("TIDEMARK_WAREHOUSE", str(tmp_path / "warehouse"))
    return Lake(tmp_path / "warehouse")


@pytest.fixture
def orders(lake):
    """db.orders has one row, and is final before 09:00."""
    lake.append(1, "09:30")
    lake.merge()
    return lake
