"""Times tfprof's Trace beside JAX's TraceAnnotation, while nothing records and while it does.

The exit status is 1 if a trace lacks any of the spans that were timed.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import jax

from tfprof import profiler

SPANS, ROUNDS = 100_000, 5
COMMAND = Path(__file__).resolve().parents[2] / "build" / "bin" / "tfprof"


def bare(annotation):
    for _ in range(SPANS):
        with annotation("span"):
            pass


def with_stats(annotation):
    for step in range(SPANS):
        with annotation("span", step=step, phase="train"):
            pass


def nanoseconds(loop, annotation):
    start = time.thread_time_ns()
    loop(annotation)
    return (time.thread_time_ns() - start) / SPANS


def start_jax(logdir):
    options = jax.profiler.ProfileOptions()
    options.python_tracer_level = 0
    jax.profiler.start_trace(logdir, profiler_options=options)


def measure(annotation, start, stop, logdir):
    """Returns one round's figures."""
    figures = {}
    for state in "off", "on":
        if state == "on":
            start(logdir)
        figures[f"{state}, ns"] = nanoseconds(bare, annotation)
        figures[f"{state}, 2 stats, ns"] = nanoseconds(with_stats, annotation)
    began = time.perf_counter()
    stop()
    figures["stop and save, ms"] = 1e3 * (time.perf_counter() - began)
    return figures


def count_events(logdir):
    summary = subprocess.check_output([COMMAND, "summary", logdir, "--json"])
    return json.loads(summary)["events"]


def main():
    sides = {
        "JAX": (jax.profiler.TraceAnnotation, start_jax, jax.profiler.stop_trace),
        "tfprof": (profiler.Trace, profiler.start, profiler.stop),
    }
    rounds = {name: [] for name in sides}
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(ROUNDS):
            for name, side in sides.items():
                rounds[name].append(measure(*side, Path(folder, name)))
        is_whole = all(count_events(Path(folder, name)) >= 2 * SPANS for name in sides)

    print(f"JAX {jax.__version__}; best of {ROUNDS} rounds of {SPANS:,} spans, loop included")
    print(f"{'':20}{'JAX':>10}{'tfprof':>10}{'speedup':>10}")
    for figure in rounds["JAX"][0]:
        theirs, ours = (min(each[figure] for each in rounds[name]) for name in sides)
        print(f"{figure:20}{theirs:10.0f}{ours:10.0f}{theirs / ours:10.1f}")
    print("the traces are whole" if is_whole else "A TRACE LACKS SPANS")
    return int(not is_whole)


if __name__ == "__main__":
    sys.exit(main())
