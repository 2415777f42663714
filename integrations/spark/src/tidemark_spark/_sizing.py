"""Derives a task's CPUs and memory from Spark's settings."""

import logging
import re
from collections.abc import Mapping

log = logging.getLogger("tidemark_spark")

# In MiB: the least that Spark allows the JVM beside its heap, a Python worker, and the least for a task.
_JVM, _PYTHON, _LEAST = 384, 64, 256
_UNITS = {"b": 2**-20, "k": 2**-10, "": 1, "m": 1, "g": 2**10, "t": 2**20, "p": 2**30}


def _mebibytes(size: str) -> int:
    match = re.fullmatch(r"(\d+)([bkmgtp]?)b?", size.strip().lower())
    if not match:
        raise ValueError(f"{size!r} is not a size that Spark takes, such as 4g")
    return int(int(match[1]) * _UNITS[match[2]])


def task_cpus(conf: Mapping[str, str]) -> int:
    return int(conf.get("spark.task.cpus", 1))


def task_memory(conf: Mapping[str, str], parallelism: int) -> str:
    """Share among an executor's tasks the memory overhead that its JVM does not need."""
    heap = _mebibytes(conf.get("spark.executor.memory", "1g"))
    factor = conf.get("spark.executor.memoryOverheadFactor", conf.get("spark.kubernetes.memoryOverheadFactor", 0.1))
    overhead = max(int(heap * float(factor)), _mebibytes(conf.get("spark.executor.minMemoryOverhead", str(_JVM))))
    overhead = _mebibytes(conf.get("spark.executor.memoryOverhead", str(overhead)))
    # Elsewhere an executor takes all of its machine's cores, which may be all that there are.
    unset = 1 if conf.get("spark.master", "").startswith(("yarn", "k8s")) else parallelism
    at_once = max(int(conf.get("spark.executor.cores", unset)) // task_cpus(conf), 1)
    jvm = max(heap // 10, _JVM)
    share = (overhead - jvm) // at_once - _PYTHON
    if share < _LEAST:
        log.warning(
            "Each task takes %d MiB, which the executors have no room for; raise spark.executor.memoryOverhead to %dm "
            "or more",
            _LEAST,
            jvm + at_once * (_LEAST + _PYTHON),
        )
    return f"{max(share, _LEAST)}MiB"
