"""The jobs that growth.py runs: `spans` with no framework, and TensorFlow's by lines of stdin."""

import json
import os
import sys
import time

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")


class Probe:
    """A span turns its stats into text only while it is recorded."""

    recorded = False

    def __str__(self):
        Probe.recorded = True
        return "on"


def spans(steps, logdir=None):
    """Records two spans a step into a logdir, or else for the first capture that asks."""
    from tfprof import profiler

    if logdir:
        profiler.start(logdir)
    else:
        server = profiler.start_server(0)
        print(server.address, flush=True)
        while not Probe.recorded:
            with profiler.Trace("wait", probe=Probe()):
                time.sleep(0.005)
    for step in range(int(steps)):
        with profiler.Trace("train", step_num=step, _r=1), profiler.Trace("dense/MatMul:MatMul"):
            pass
    if logdir:
        profiler.stop()
    else:
        server.stop()


def sines(tf, x, count):
    """Its first op makes NaN of a negative number."""
    x = tf.sqrt(x, name="root")
    for _ in range(count - 1):
        x = tf.sin(x)
    return x


def batch(step, steps):
    return [1.0 if step < steps - 1 else -1.0] * 64


def debugged(tf, address, tensors, steps):
    from tensorflow.python.debug.lib import debug_utils

    v1 = tf.compat.v1
    config, options = v1.ConfigProto(), v1.RunOptions()
    config.graph_options.rewrite_options.disable_meta_optimizer = True  # It would fuse the chain.
    with tf.Graph().as_default() as graph, v1.Session(config=config) as session:
        fed = v1.placeholder(tf.float32, [64])
        last = sines(tf, fed, tensors)
        debug_utils.watch_graph(options, graph, debug_urls=f"grpc://{address}")
        for step in range(steps):
            session.run(last, {fed: batch(step, steps)}, options)


def dumped(tf, folder, tensors, steps):
    batches = [tf.constant(batch(step, steps)) for step in range(steps)]
    writer = tf.debugging.experimental.enable_dump_debug_info(folder, "FULL_HEALTH", -1)
    function = tf.function(lambda x: sines(tf, x, tensors), autograph=False)
    for x in batches:
        function(x)
    writer.FlushNonExecutionFiles()
    writer.FlushExecutionFiles()
    tf.debugging.experimental.disable_dump_debug_info()


_servers = []  # TensorFlow cannot stop one.


def relayed(tf, taps, ports, steps):
    """In each step 1 KiB goes from each task to the next, which dials its tap."""
    from tensorflow.core.protobuf.tensorflow_server_pb2 import ServerDef

    cluster = tf.train.ClusterSpec({"worker": taps, "client": ["127.0.0.1:0"]}).as_cluster_def()
    for job, index, port in [*(("worker", *task) for task in enumerate(ports)), ("client", 0, 0)]:
        task = ServerDef(cluster=cluster, job_name=job, task_index=index, port=port)
        _servers.append(tf.distribute.Server(task, protocol="grpc"))
    config = tf.compat.v1.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    with tf.Graph().as_default(), tf.compat.v1.Session(_servers[-1].target, config=config) as run:
        x = None
        for index in range(len(taps)):
            with tf.device(f"/job:worker/task:{index}"):
                x = tf.sin(x) if index else tf.random.uniform([256])
        for _ in range(steps):
            run.run(x.op)


def serve():
    import tensorflow as tf

    print("ready", flush=True)
    for job, *arguments in map(json.loads, sys.stdin):
        {"debugged": debugged, "dumped": dumped, "relayed": relayed}[job](tf, *arguments)
        print("done", flush=True)


if __name__ == "__main__":
    {"spans": spans, "serve": serve}[sys.argv[1]](*sys.argv[2:])
