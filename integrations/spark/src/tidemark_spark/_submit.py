"""The command line of a job that is only a merge."""

import argparse
import json
import os
from collections.abc import Sequence

from pyspark.sql import SparkSession

from tidemark_spark._driver import merge
from tidemark_spark._process import MergeError


def _parse(argv: Sequence[str] | None) -> tuple[argparse.Namespace, dict[str, list[str]]]:
    parser = argparse.ArgumentParser(
        description="Run a tidemark merge on Spark. Other flags are those of tidemark merge.", allow_abbrev=False
    )
    parser.add_argument("--base", required=True, metavar="TABLE", help="the table to merge into")
    parser.add_argument("--tasks", type=int, metavar="N", help="the most tasks in a stage")
    parser.add_argument("--binary", default="tidemark", metavar="PATH", help="the executable on the driver")
    parser.add_argument(
        "--executor-env", action="append", default=[], metavar="NAME", help="pass this variable on to the tasks"
    )
    parser.add_argument("--json", action="store_true", help="the result is always JSON")
    ours, words = parser.parse_known_args(argv)
    if not all(name in os.environ for name in ours.executor_env):
        parser.error("--executor-env takes the name of a variable that is set on the driver")
    options: dict[str, list[str]] = {}
    while words:
        flag, has_value, value = words.pop(0).partition("=")
        if not flag.startswith("--"):
            parser.error(f"{flag} is not a flag; write flags as --name=value")
        if not has_value:
            value = words.pop(0) if words and not words[0].startswith("--") else "true"
        options.setdefault(flag.removeprefix("--"), []).append(value)
    return ours, options


def main(argv: Sequence[str] | None = None) -> int:
    """Merge as the command line says, print the result as JSON, and return tidemark's exit code."""
    ours, options = _parse(argv)
    passed = {name: os.environ[name] for name in ours.executor_env}
    with SparkSession.builder.getOrCreate() as spark:
        try:
            result = merge(spark, ours.base, options=options, tasks=ours.tasks, executor_env=passed, binary=ours.binary)
        except MergeError as error:
            result = error.result
    print(json.dumps(result), flush=True)
    return int(result["exit_code"])
