"""A standalone Spark cluster on loopback: a master and two workers."""

import json
import os
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pyspark

from stack.install import FAST_JVM
from stack.processes import HOST, PATIENCE, free_port, get, started

SPARK_HOME = Path(pyspark.__file__).parent


def environment():
    # The web pages of a master and a worker cannot be turned off. Without SPARK_LOCAL_IP they take every interface.
    return os.environ | {
        "SPARK_LOCAL_IP": HOST,
        "SPARK_HOME": str(SPARK_HOME),
        "SPARK_SCALA_VERSION": "2.13",
        "PYSPARK_PYTHON": sys.executable,
    }


def _status(pid):
    """A process's state and parent."""
    with suppress(OSError):
        state, parent = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
        return state, int(parent)
    return "X", 0


def _words(pid, name):
    with suppress(OSError):
        return Path(f"/proc/{pid}/{name}").read_text().split("\0")[:-1]
    return []


def wait_for_end(pid):
    deadline = time.monotonic() + PATIENCE / 10
    while _status(pid)[0] not in "XZ":
        assert time.monotonic() < deadline, f"process {pid} lives on"
        time.sleep(0.1)


@dataclass(frozen=True)
class Running:
    """A tidemark process under one of the cluster's executors."""

    pid: int
    executor: int
    argv: list
    env: dict


@dataclass(frozen=True)
class Cluster:
    url: str
    folder: Path
    workers: list

    def settings(self, executors):
        """For an application with so many executors of one core."""
        return {
            "spark.cores.max": str(executors),
            "spark.executor.cores": "1",
            "spark.executor.memory": "512m",
            "spark.executor.memoryOverhead": "1g",
            "spark.executor.extraJavaOptions": " ".join(FAST_JVM),
            "spark.scheduler.minRegisteredResourcesRatio": "1",
            "spark.eventLog.enabled": "true",
            "spark.eventLog.compress": "false",
            "spark.eventLog.dir": str(self.folder / "events"),
        }

    def running(self, task):
        for pid in (int(name) for name in os.listdir("/proc") if name.isdecimal()):
            line = [pid]
            while line[-1] and line[-1] not in self.workers:
                line.append(_status(line[-1])[1])
            if line[-1] and f"--task={task}" in (argv := _words(pid, "cmdline")):
                return Running(pid, line[-2], argv, dict(word.split("=", 1) for word in _words(pid, "environ")))
        raise AssertionError(f"no executor runs task {task}")

    def logs(self):
        """All that Spark has logged, with the events that its pages are made from."""
        files = [file for name in ("*.log", "std???", "events_*") for file in self.folder.rglob(name)]
        return "".join(file.read_text(errors="replace") for file in files)


@contextmanager
def serve(folder):
    (folder / "events").mkdir(parents=True)
    port, page = free_port(), free_port()
    url = f"spark://{HOST}:{port}"
    java = ["java", *FAST_JVM, "-Xmx256m", "-Dspark.master.rest.enabled=false", "-cp", f"{SPARK_HOME}/jars/*"]

    def daemon(main, log, port, page, *arguments):
        flags = ["--host", HOST, "--port", str(port), "--webui-port", str(page), *arguments]
        env = environment() | {"SPARK_LOCAL_DIRS": str(folder / "disk")}
        return started([*java, f"org.apache.spark.deploy.{main}", *flags], folder / f"{log}.log", env=env)

    def registered():
        status, body = get(page, "/json/")
        return status == 200 and json.loads(body)["aliveworkers"] == 2

    with ExitStack() as stack:
        master = stack.enter_context(daemon("master.Master", "master", port, page))
        # A worker that finds no master waits for seconds before it tries again.
        master.until(lambda: "started service 'sparkMaster'" in master.log.read_text())
        workers = []
        for name in ("worker-1", "worker-2"):
            arguments = ["--cores", "2", "--memory", "2g", "--work-dir", folder / name, url]
            workers.append(stack.enter_context(daemon("worker.Worker", name, 0, 0, *arguments)).child.pid)
        master.until(registered, "two workers")
        yield Cluster(url, folder, workers)
