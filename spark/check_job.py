"""Check that the Spark job, on parts exported apart, agrees with the tool on the whole trace.

Usage: check_job.py TOOL GENERATE_JOB
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

RANKS = 12
RANKS_ON_NODE = 4
EVENTS = 60_000
LOOPBACK = [
    "--master", "local[2]",
    "--conf", "spark.driver.bindAddress=127.0.0.1",
    "--conf", "spark.driver.host=127.0.0.1",
    "--conf", "spark.ui.enabled=false",
    "--conf", "spark.sql.shuffle.partitions=4",
]


def run(*command: str | Path) -> str:
    environment = os.environ | {"SPARK_LOCAL_IP": "127.0.0.1"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def differences(spark: Any, tool: Any, place: str) -> Iterator[str]:
    """The tool may have more keys than the Spark job."""
    if isinstance(spark, dict) and isinstance(tool, dict):
        for key, value in spark.items():
            yield from differences(value, tool[key], f"{place}.{key}")
    elif isinstance(spark, list) and isinstance(tool, list) and len(spark) == len(tool):
        for index, (ours, theirs) in enumerate(zip(spark, tool)):
            yield from differences(ours, theirs, f"{place}[{index}]")
    elif spark != tool and not (isinstance(spark, float) and abs(spark - tool) <= 1e-9 * tool):
        yield f"{place}: Spark has {spark}, the tool {tool}"


def check(tool: str, generate: str, variant: str, folder: Path) -> list[str]:
    traces, data_set = folder / "traces", folder / "data"
    run(generate, traces, str(RANKS), str(EVENTS), variant)
    (traces / f"{RANKS - 1}.tell").unlink()  # Its messages must come out unmatched.
    files = sorted(traces.iterdir())
    for first in range(0, len(files), RANKS_ON_NODE):
        run(tool, "export", "--to", "parquet", "-o", data_set, *files[first:first + RANKS_ON_NODE])

    expected = json.loads(run(tool, "profile", "--json", traces))
    expected["pauses"] = json.loads(run(tool, "gc", "--json", traces))["pauses"]
    job = Path(__file__).with_name("profile_job.py")
    found = json.loads(run("spark-submit", *LOOPBACK, job, data_set))
    counts = found["messages"]
    print(f"{variant}: {len(found['ranks'])} ranks, {found['pauses']['count']} pauses, "
          f"{counts['matched']} messages matched, {counts['unmatched_sends']} sends unmatched")
    return list(differences(found, expected, variant))


def main() -> None:
    tool, generate = sys.argv[1:]
    faults = []
    for variant in ["calls", "tasks"]:
        with tempfile.TemporaryDirectory() as folder:
            faults += check(tool, generate, variant, Path(folder))
    if faults:
        sys.exit("\n".join(faults))
    print("Spark and the tool agree")


if __name__ == "__main__":
    main()
