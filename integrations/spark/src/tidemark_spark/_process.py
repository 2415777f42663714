"""Runs tidemark without a shell, on the driver or an executor, and reads how it ended."""

import contextlib
import ctypes
import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping
from typing import Any

Result = dict[str, Any]

RETRY, WRONG_CONFIGURATION = 1, 2
_PR_SET_PDEATHSIG = 1


class MergeError(Exception):
    """A merge failed. `result` is what `tidemark merge --json` prints then, with `error` and `exit_code`."""

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        return str(self.result["error"])


def failure(error: str, exit_code: int = RETRY) -> Result:
    return {"status": "failed", "error": error, "exit_code": exit_code}


def may_pass(result: Result) -> bool:
    """Tell whether the same command could succeed at another try."""
    return result["exit_code"] == RETRY and not result.get("plan_again")


def _end_with_this_process() -> Callable[[], None] | None:
    """Spark ends a task by killing its Python process outright, so only the kernel can pass that on."""
    if sys.platform != "linux":
        return None
    prctl, parent = ctypes.CDLL(None).prctl, os.getpid()

    def in_child() -> None:
        prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        if os.getppid() != parent:
            os._exit(RETRY)

    return in_child


def run(argv: list[str], env: Mapping[str, str], stdin: str = "") -> Result:
    try:
        done = subprocess.run(
            [*argv, "--json"], env=env, input=stdin.encode(), capture_output=True, preexec_fn=_end_with_this_process()
        )
    except (FileNotFoundError, PermissionError) as error:
        return failure(f"cannot run {argv[0]}: {error.strerror}; is its folder mounted noexec?", WRONG_CONFIGURATION)
    except OSError as error:
        return failure(f"cannot run {argv[0]}: {error.strerror}; is it built for {os.uname().machine} {sys.platform}?")
    notes = done.stderr.decode(errors="replace")
    sys.stderr.write(notes)
    # A crash of the Go runtime exits 2 as well, so only the code in a result is believed.
    with contextlib.suppress(ValueError):
        result = json.loads(done.stdout.rstrip().rpartition(b"\n")[2])
        if isinstance(result, dict) and result.get("exit_code") == done.returncode:
            return result
    if done.returncode == -signal.SIGKILL:
        return failure(f"tidemark {argv[1]} was killed; if for its memory, raise the memory overhead")
    return failure(f"tidemark {argv[1]} ended with status {done.returncode} and no result: {notes[:1000]}")
