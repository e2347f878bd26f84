"""Times _pywrap_tfprof beside TensorFlow's, on small workloads and then on ten times as much."""

import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
WORKLOADS = HERE.parent.parent / "build" / "bench" / "drop_in"


def run(script, *arguments):
    subprocess.run([sys.executable, HERE / script, WORKLOADS, *arguments], check=True)


if __name__ == "__main__":
    run("_workloads.py", "--size", "large")
    run("_side_by_side.py", "--only", "real", "frozen")
    run("_side_by_side.py", "--only", "x10", "steps", "--rounds", "1")
