"""Times `tfprof summary` on ResNet50 beside TensorFlow's load, freeze and profile.

Both are measured as whole processes. The exit status is 1 if their MACs differ.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMAND = Path(__file__).resolve().parents[2] / "build/bin/tfprof"
ROUNDS, OWN_RUNS_PER_ROUND = 3, 5


def export(folder):
    import keras

    keras.applications.ResNet50(weights=None).export(folder, verbose=False)


def profile(folder):
    """The best that TensorFlow can do: as loaded, the model has no FLOPs at all."""
    import tensorflow as tf
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    model = tf.saved_model.load(folder)
    function = tf.function(model.serve).get_concrete_function(tf.TensorSpec([1, 224, 224, 3]))
    frozen = convert_variables_to_constants_v2(function, aggressive_inlining=True)
    options = tf.compat.v1.profiler.ProfileOptionBuilder.float_operation()
    options.update(account_type_regexes=["Conv2D|MatMul"], output="none")
    flops = tf.compat.v1.profiler.profile(frozen.graph, options=options).total_float_ops
    print(json.dumps({"macs": flops // 2}))


def measure(*arguments):
    """Returns wall and CPU seconds, megabytes and output. A child's peak starts at its parent's."""
    quiet = os.environ | {"TF_CPP_MIN_LOG_LEVEL": "3"}
    start = time.perf_counter()
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, env=quiet) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    cpu = usage.ru_utime + usage.ru_stime
    return time.perf_counter() - start, cpu, usage.ru_maxrss * 1024 / 1e6, output


def show(name, samples):
    wall, cpu, megabytes = (min(sample[i] for sample in samples) for i in range(3))
    macs = json.loads(samples[0][3])["macs"]
    print(f"{name:12}{wall:9.3f} s{cpu:9.3f} s{megabytes:8.0f} MB{macs:16,}")
    return wall, megabytes, macs


def main():
    theirs, ours = [], []
    with tempfile.TemporaryDirectory() as folder:
        measure(sys.executable, __file__, "export", folder)
        for _ in range(ROUNDS):
            theirs.append(measure(sys.executable, __file__, "profile", folder))
            ours += [measure(COMMAND, folder, "--json") for _ in range(OWN_RUNS_PER_ROUND)]
    print(f"{'':12}{'wall':>11}{'cpu':>11}{'memory':>11}{'MACs':>16}")
    peer, own = show("TensorFlow", theirs), show("tfprof", ours)
    print(f"{peer[0] / own[0]:.0f}x as fast, in 1/{peer[1] / own[1]:.0f} of the memory")
    if peer[2] != own[2]:
        sys.exit("the MACs differ")


if __name__ == "__main__":
    if sys.argv[1:]:
        {"export": export, "profile": profile}[sys.argv[1]](sys.argv[2])
    else:
        main()
