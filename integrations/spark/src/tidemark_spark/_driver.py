"""Leads a merge through its stages: plan, a Spark job for each stage, and commit."""

import logging
import time
from collections.abc import Mapping, Sequence

from pyspark import SparkContext
from pyspark.sql import SparkSession

from tidemark_spark._cluster import run_stage, ship
from tidemark_spark._options import Options
from tidemark_spark._process import MergeError, Result, may_pass, run
from tidemark_spark._sizing import task_cpus, task_memory

log = logging.getLogger("tidemark_spark")

# The seconds to wait before each further try of a command on the driver.
_PAUSES = (1, 4)


def merge(
    spark: SparkSession,
    base: str,
    *,
    options: Mapping[str, object] | None = None,
    tasks: int | None = None,
    env: Mapping[str, str] | None = None,
    executor_env: Mapping[str, str] | None = None,
    binary: str = "tidemark",
) -> Result:
    """Merge into a base table on the cluster, and return what ``tidemark merge --json`` prints.

    :param options: Flags of ``tidemark merge`` by name. A list repeats the flag, and a dict gives KEY=VALUE pairs.
    :param tasks: The most tasks in a stage. The default is as many as the cluster now runs at once.
    :param env: Added to tidemark's environment on the driver.
    :param executor_env: Added to its environment on the executors, where Spark neither logs nor shows it.
    :param binary: The name or path of the tidemark executable on the driver.
    :raises MergeError: If the merge failed. Running it again is safe.
    """
    attempt = 1
    try:
        job = _Merge(spark.sparkContext, base, Options(options or {}, env or {}), executor_env or {}, binary, tasks)
        while True:
            try:
                return job.attempt() | {"attempts": attempt}
            except MergeError as error:
                if not error.result.pop("plan_again", False) or attempt > job.options.retries:
                    raise
                log.warning("Planning again: %s", error)
                attempt += 1
    except MergeError as error:
        error.result |= {"base": base, "attempts": attempt}
        raise


class _Merge:
    def __init__(
        self,
        context: SparkContext,
        base: str,
        options: Options,
        executor_env: Mapping[str, str],
        binary: str,
        tasks: int | None,
    ) -> None:
        self.context, self.base, self.options, self.executor_env = context, base, options, dict(executor_env)
        self.binary = ship(context, binary)
        conf = dict(context.getConf().getAll())
        self.tasks = max(context.defaultParallelism // task_cpus(conf), 1) if tasks is None else tasks
        options.given.setdefault("workers", [str(task_cpus(conf))])
        if "memory-limit" not in options.given:
            options.given["memory-limit"] = [task_memory(conf, context.defaultParallelism)]

    def attempt(self) -> Result:
        step = self._call("plan", f"--tasks={self.tasks}", *self.options.first_flags())
        if step["status"] != "planned":
            return step
        try:
            while not step["last"]:
                step = self._finish(step, "plan")
            return self._finish(step, "commit")
        except BaseException:
            self._abort(step["plan"])
            raise

    def _finish(self, step: Result, command: str) -> Result:
        """Run a step's tasks, and hand their results to a command."""
        log.info("%s: the stage %s has %d tasks", self.base, step["stage"], step["tasks"])
        flags, storage = self.options.work_flags(), self.options.storage_env
        results = run_stage(self.context, step, self.binary, flags, storage, self.executor_env)
        return self._call(command, f"--plan={step['plan']}", "--results=-", results=results)

    def _abort(self, plan: str) -> None:
        # This is safe even if the commit has landed unheard, or still may.
        try:
            self._call("commit", f"--plan={plan}", "--abort")
        except MergeError as error:
            log.warning("Scratch files are left, for the next run to remove: %s", error)

    def _call(self, command: str, *flags: str, results: Sequence[str] = ()) -> Result:
        """Run a command on the driver. Each is safe to repeat, so a hiccup need not cost the stages before it."""
        argv = [str(self.binary), command, f"--base={self.base}", *self.options.step_flags(), *flags]
        pauses = list(_PAUSES)
        while may_pass(result := run(argv, self.options.driver_env, "\n".join(results))) and pauses:
            time.sleep(pauses.pop(0))
        if result["exit_code"] != 0:
            raise MergeError(result)
        return result
