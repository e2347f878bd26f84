"""Trains a small convolutional net for three traced steps, and saves the profile.

Usage: python train.py PROFILE
"""

import sys
from pathlib import Path

import tensorflow.compat.v1 as tf
from tensorflow.core.profiler.tfprof_log_pb2 import ProfileProto

BATCH, CLASSES, STEPS = 32, 10, 3


def convolution(x: tf.Tensor, name: str, filters: int) -> tf.Tensor:
    with tf.variable_scope(name):
        kernel = tf.get_variable("kernel", [3, 3, x.shape[-1], filters])
        x = tf.nn.relu(tf.nn.conv2d(x, kernel, 1, "SAME"))
        return tf.nn.max_pool2d(x, 2, 2, "SAME")


def dense(x: tf.Tensor, name: str, units: int) -> tf.Tensor:
    with tf.variable_scope(name):
        kernel = tf.get_variable("kernel", [x.shape[-1], units])
        return tf.nn.bias_add(tf.matmul(x, kernel), tf.get_variable("bias", [units]))


def training_step() -> tf.Operation:
    x = tf.random_normal([BATCH, 32, 32, 3], name="images")
    x = convolution(x, "conv1", 32)
    x = convolution(x, "conv2", 64)
    x = tf.nn.relu(dense(tf.reshape(x, [BATCH, -1]), "hidden", 128))
    logits = dense(x, "logits", CLASSES)
    labels = tf.range(BATCH) % CLASSES
    loss = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)
    return tf.train.MomentumOptimizer(0.01, 0.9).minimize(tf.reduce_mean(loss))


def keep_own_frames(profile: ProfileProto) -> None:
    """Drops the frames inside TensorFlow, and with them this machine's paths."""
    strings = dict(profile.id_to_string)
    profile.ClearField("id_to_string")
    for node in profile.nodes.values():
        frames = [frame for frame in node.trace.traces if strings[frame.file_id] == __file__]
        node.ClearField("trace")
        for frame in frames:
            node.trace.traces.append(frame)
            profile.id_to_string[frame.file_id] = Path(__file__).name
            profile.id_to_string[frame.function_id] = strings[frame.function_id]
            profile.id_to_string[frame.line_id] = strings[frame.line_id]


def main() -> None:
    tf.disable_eager_execution()
    step = training_step()
    # Unoptimized, the nodes run under the names that the graph gives them.
    config = tf.ConfigProto(inter_op_parallelism_threads=1)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    with tf.Session(config=config) as session:
        session.run(tf.global_variables_initializer())
        session.run(step)
        profiler = tf.profiler.Profiler(session.graph)
        for number in range(STEPS):
            run = tf.RunMetadata()
            options = tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE)
            session.run(step, options=options, run_metadata=run)
            profiler.add_step(number, run)
    profile = ProfileProto.FromString(profiler.serialize_to_string())
    keep_own_frames(profile)
    Path(sys.argv[1]).write_bytes(profile.SerializeToString())


if __name__ == "__main__":
    main()
