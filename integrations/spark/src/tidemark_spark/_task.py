"""What runs on an executor. It travels inside the job, so executors need no package installed."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping

from pyspark import Accumulator, AccumulatorParam, SparkFiles

from tidemark_spark._process import Result, may_pass, run

# The driver finds a task's error by this mark, in the text of Spark's exception.
FAILED = "tidemark failed with "


class FirstFailure(AccumulatorParam[Result]):
    def zero(self, value: Result) -> Result:
        return {}

    def addInPlace(self, value1: Result, value2: Result) -> Result:
        return value1 or value2


def work(
    tasks: Iterable[int],
    *,
    binary: str,
    flags: list[str],
    fallback_env: Mapping[str, str],
    env: Mapping[str, str],
    hopeless: "Accumulator[Result]",
) -> Iterator[str]:
    """Run tasks, and yield the names of their results."""
    for task in tasks:
        disks = os.environ.get("SPARK_LOCAL_DIRS", "").split(",")
        spill = {"TIDEMARK_SPILL_DIR": disks[task % len(disks)]}
        argv = [os.path.abspath(SparkFiles.get(binary)), "work", *flags, f"--task={task}"]
        result = run(argv, {**spill, **fallback_env, **os.environ, **env})
        if result["exit_code"] == 0:
            yield result["result"]
            continue
        result["error"] = f"task {task} on {os.uname().nodename}: {result['error']}"
        if may_pass(result):
            raise RuntimeError(FAILED + json.dumps(result))
        # Spark retries whatever raises, so this task succeeds, and the driver ends the job.
        hopeless.add(result)
        return
