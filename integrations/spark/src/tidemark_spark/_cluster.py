"""Ships the binary to the executors, and runs a stage there as one Spark job."""

import functools
import hashlib
import json
import re
import shutil
import threading
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from pyspark import Accumulator, SparkContext, SparkFiles, cloudpickle

from tidemark_spark import _process, _task
from tidemark_spark._process import WRONG_CONFIGURATION, MergeError, Result, failure

cloudpickle.register_pickle_by_value(_process)
cloudpickle.register_pickle_by_value(_task)

_shipping = threading.Lock()


def ship(context: SparkContext, binary: str) -> Path:
    """Return a copy that the executors have too. It is named by its content, since Spark never replaces a file."""
    source = Path(shutil.which(binary) or binary)
    if not source.is_file():
        remedy = "put it on the driver's PATH, or pass its path as `binary`"
        raise MergeError(failure(f"cannot find {binary}; {remedy}", WRONG_CONFIGURATION))
    with source.open("rb") as content:
        digest = hashlib.file_digest(content, "sha256").hexdigest()
    copy = Path(SparkFiles.getRootDirectory(), "tidemark-shipped", f"tidemark-{digest[:16]}")
    with _shipping:
        if not copy.exists():
            copy.parent.mkdir(exist_ok=True)
            try:
                shutil.copyfile(source, copy)
                copy.chmod(0o755)
                context.addFile(str(copy))
            except BaseException:
                copy.unlink(missing_ok=True)
                raise
    return copy


@contextmanager
def _job(context: SparkContext, description: str, hopeless: "Accumulator[Result]") -> Iterator[None]:
    """Name the block's job, and cancel it once a task has failed for good. The caller's job group stays."""
    tag, over = f"tidemark-{uuid.uuid4()}", threading.Event()

    def watch() -> None:
        while not over.wait(1):
            if hopeless.value:
                context.cancelJobsWithTag(tag)

    earlier = context.getLocalProperty("spark.job.description")
    context.setJobDescription(description)
    context.addJobTag(tag)
    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        over.set()
        context.removeJobTag(tag)
        context.setJobDescription(earlier)  # type: ignore[arg-type]  # None clears it


def run_stage(
    context: SparkContext,
    step: Result,
    binary: Path,
    flags: list[str],
    fallback_env: Mapping[str, str],
    env: Mapping[str, str],
) -> list[str]:
    """Return one result for each task. Of a task that ran twice, Spark keeps one."""
    if not step["tasks"]:
        return []
    nothing: Result = {}
    hopeless = context.accumulator(nothing, _task.FirstFailure())
    flags = [f"--base={step['base']}", f"--plan={step['plan']}", *flags]
    work = functools.partial(
        _task.work, binary=binary.name, flags=flags, fallback_env=fallback_env, env=env, hopeless=hopeless
    )
    try:
        with _job(context, f"tidemark {step['base']}: {step['stage']}", hopeless):
            results = context.parallelize(range(step["tasks"]), step["tasks"]).mapPartitions(work).collect()
    except Exception as error:
        raise MergeError(hopeless.value or _cause(step["stage"], str(error))) from error
    if len(results) < step["tasks"]:
        raise MergeError(hopeless.value or failure(f"a task of the stage {step['stage']} failed; see its log"))
    return results


def _cause(stage: str, text: str) -> Result:
    if told := re.search(re.escape(_task.FAILED) + r"(\{.*\})", text):
        return dict(json.loads(told[1]))
    reason = re.split(r"\n\s+at |\nDriver stacktrace", text)[0]
    return failure(f"Spark gave up the stage {stage}: {reason}")
