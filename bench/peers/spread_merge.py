"""A merge as plan, work and commit, with a process for each task and a task for each core."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any


def main(binary: str, tasks: str, *common: str) -> None:
    def call(*words: str, results: str = "") -> dict[str, Any]:
        command = [binary, *words, *common]
        done = subprocess.run(command, input=results, stdout=subprocess.PIPE, text=True, check=True)
        return dict(json.loads(done.stdout))

    def work(task: int) -> str:
        return str(call("work", "--plan", step["plan"], "--task", str(task), "--workers", "1")["result"])

    step = call("plan", "--tasks", tasks, "--workers", "1")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        while step["status"] == "planned":
            results = "\n".join(pool.map(work, range(step["tasks"])))
            step = call("commit" if step["last"] else "plan", "--plan", step["plan"], "--results", "-", results=results)
    print(json.dumps(step))


if __name__ == "__main__":
    main(*sys.argv[1:])
