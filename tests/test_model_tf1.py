"""Holds the counts of TF1 graphs, and what is read of checkpoints, to real sessions."""

from contextlib import contextmanager

import numpy as np
import pytest
import tensorflow as tf
from tf_keras.src.layers.rnn import legacy_cells as cells
from tf_keras.src.legacy_tf_layers.normalization import batch_normalization

from models import counts, functions, runs

v1, raw, ones = tf.compat.v1, tf.raw_ops, functions.ones
BATCH = 3


@contextmanager
def graph():
    v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default() as made:
            yield made
    finally:
        v1.enable_control_flow_v2()


def check(path, graph_def, outputs, *flags):
    run = runs.run_in_session(
        graph_def, [output.name for output in tf.nest.flatten(outputs)], BATCH
    )
    return counts.check(path, run, "--batch", BATCH, *flags)


# A Case has only the TF2 form.
@pytest.mark.parametrize("name", [name for name in functions.CONTROL_FLOW if name != "cases"])
def test_control_flow(tmp_path, name):
    with graph() as made:
        results = functions.CONTROL_FLOW[name](v1.placeholder(tf.float32, functions.SHAPE))
        outputs = [tf.nn.relu(result) for result in tf.nest.flatten(results)]
    path = tf.io.write_graph(made, str(tmp_path), "graph.pb", as_text=False)
    check(path, made.as_graph_def(), outputs)


def recurrent(x):
    x = tf.reshape(x, [-1, 8, 24])
    stack = cells.MultiRNNCell([cells.LSTMCell(5, num_proj=3), cells.GRUCell(4)])
    x, _ = v1.nn.dynamic_rnn(stack, x, dtype=tf.float32)
    both, _ = v1.nn.bidirectional_dynamic_rnn(
        cells.BasicRNNCell(3), cells.BasicLSTMCell(2), x, dtype=tf.float32
    )
    return tf.concat(both, 2)[:, -1]


def convolutional(x):
    x = tf.nn.conv2d(x, v1.get_variable("conv/kernel", [3, 3, 4, 6]), 1, "SAME")
    x = batch_normalization(x, training=True)
    x = tf.nn.depthwise_conv2d(
        tf.nn.relu(x), v1.get_variable("depthwise", [2, 2, 6, 2]), [1] * 4, "VALID"
    )
    x = tf.nn.conv2d_transpose(
        x, v1.get_variable("up", [2, 2, 3, 12]), [tf.shape(x)[0], 14, 10, 3], 2
    )
    x = tf.concat([tf.nn.avg_pool2d(x, 2, 2, "SAME"), tf.image.resize(x, [7, 5])], 3)
    return tf.reduce_mean(tf.nn.dropout(x, 0.1), [1, 2])


@pytest.mark.parametrize("resources", [False, True])
@pytest.mark.parametrize("body", [recurrent, convolutional])
def test_training_graphs(tmp_path, body, resources):
    with graph() as made, v1.variable_scope("", use_resource=resources):
        features = body(v1.placeholder(tf.float32, functions.SHAPE, "x"))
        logits = features @ v1.get_variable("head", [features.shape[1], 3])
        parameters = sum(variable.shape.num_elements() for variable in v1.global_variables())
        loss = v1.losses.softmax_cross_entropy(v1.placeholder(tf.float32, [None, 3]), logits)
        v1.summary.scalar("loss", loss)
        train = v1.train.AdamOptimizer().minimize(loss, v1.train.get_or_create_global_step())
        initializer, saver = v1.global_variables_initializer(), v1.train.Saver()
        with v1.Session() as session:
            session.run(initializer)
            prefix = saver.save(session, str(tmp_path / "model"), 7)
        saver.export_meta_graph(str(tmp_path / "meta.pbtxt"), as_text=True)
    text = tf.io.write_graph(made, str(tmp_path), "graph.pbtxt")
    for path in (f"{prefix}.meta", tmp_path / "meta.pbtxt", text):
        assert check(path, made.as_graph_def(), logits)["parameters"] == parameters
    check(f"{prefix}.meta", made.as_graph_def(), train, "--backward")
    for path in (prefix, f"{prefix}.index", tmp_path):
        assert counts.summary(path)["parameters"] == parameters


def test_a_training_graph_with_a_loop_in_the_tf2_form(tmp_path):
    with tf.Graph().as_default() as made:
        x, kernel = v1.placeholder(tf.float32, [None, 4]), v1.get_variable("kernel", [4, 4])
        y = tf.while_loop(lambda i, _: i < 5, lambda i, h: (i + 1, tf.tanh(h @ kernel)), [0, x])[1]
        loss = tf.reduce_mean(tf.square(y - v1.placeholder(tf.float32, [None, 4])))
        v1.train.MomentumOptimizer(0.1, 0.9).minimize(loss)
    path = tf.io.write_graph(made, str(tmp_path), "graph.pbtxt")
    counted = counts.summary(path, "--backward")
    assert (counted["parameters"], counted["macs"], counted["uncounted"]) == (16, 5 * 16, [])
    assert counted["backward_macs"] == 2 * 5 * 16


@pytest.mark.parametrize("as_text", [False, True])
def test_a_saved_model_that_parses_examples(tmp_path, as_text):
    with graph(), v1.Session() as session:
        examples = v1.placeholder(tf.string, [None])
        features = tf.io.parse_example(examples, {"x": tf.io.FixedLenFeature([2, 6], tf.float32)})
        kernel = v1.get_variable("kernel", [6, 4], partitioner=v1.fixed_size_partitioner(2))
        signature = v1.saved_model.predict_signature_def(
            {"in": examples}, {"out": features["x"] @ kernel}
        )
        session.run(v1.global_variables_initializer())
        builder = v1.saved_model.Builder(str(tmp_path / "saved"))
        builder.add_meta_graph_and_variables(session, ["serve"], {"predict": signature})
        builder.save(as_text)
    counted = counts.summary(tmp_path / "saved", "--batch", BATCH)
    assert (counted["parameters"], counted["macs"], counted["uncounted"]) == (
        24,
        BATCH * 2 * 24,
        [],
    )
    assert counts.summary(tmp_path / "saved/variables")["parameters"] == 24


def quantized(tensor):
    return raw.QuantizeV2(input=tensor, min_range=0.0, max_range=1.0, T=tf.quint8)


def quantized_convolution(x):
    (x, low, high), (kernel, *bounds) = quantized(x), quantized(ones(3, 3, 4, 5))
    ranges = {"min_input": low, "max_input": high, "min_filter": bounds[0], "max_filter": bounds[1]}
    return raw.QuantizedConv2D(
        input=x, filter=kernel, strides=[1, 2, 2, 1], padding="SAME", **ranges
    )[0]


def quantized_product(x):
    (x, low, high), (kernel, *bounds) = quantized(functions.rows(x)), quantized(ones(7, 192))
    ranges = {"min_a": low, "max_a": high, "min_b": bounds[0], "max_b": bounds[1]}
    return raw.QuantizedMatMul(a=x, b=kernel, transpose_b=True, **ranges)[0]


def padded_convolution(x):
    paddings = [[0, 0], [1, 1], [2, 0], [0, 0]]
    return raw.FusedPadConv2D(
        input=x,
        paddings=paddings,
        filter=ones(3, 3, 4, 2),
        mode="REFLECT",
        strides=[1] * 4,
        padding="VALID",
    )


def block_lstm(x):
    x, state, peephole = tf.transpose(x[:, :, 0], [1, 0, 2]), tf.zeros([tf.shape(x)[0], 5]), ones(5)
    weights = {"w": ones(9, 20), "wci": peephole, "wcf": peephole, "wco": peephole, "b": ones(20)}
    return raw.BlockLSTM(seq_len_max=np.int64(8), x=x, cs_prev=state, h_prev=state, **weights)[-1]


def block_gru(x):
    weights = {"w_ru": ones(9, 10), "w_c": ones(9, 5), "b_ru": ones(10), "b_c": ones(5)}
    return raw.GRUBlockCell(x=x[:, 0, 0], h_prev=tf.zeros([tf.shape(x)[0], 5]), **weights)[-1]


@pytest.mark.parametrize(
    ("fused", "macs"),
    [
        (quantized_convolution, 4 * 3 * (3 * 3 * 4 * 5)),
        (quantized_product, 192 * 7),
        (padded_convolution, 8 * 6 * (3 * 3 * 4 * 2)),
        (block_lstm, 8 * (4 + 5) * 4 * 5),
        (block_gru, (4 + 5) * 3 * 5),
    ],
)
def test_fused_and_quantized_ops(tmp_path, fused, macs):
    with graph() as made:
        output = fused(v1.placeholder(tf.float32, functions.SHAPE))
    path = tf.io.write_graph(made, str(tmp_path), "graph.pb", as_text=False)
    counted = counts.summary(path, "--batch", BATCH)
    assert (counted["macs"], counted["uncounted"]) == (BATCH * macs, [])
    run = runs.run_in_session(made.as_graph_def(), output.name, BATCH)
    counts.check_shapes(counts.nodes(path, "--batch", BATCH), run)
