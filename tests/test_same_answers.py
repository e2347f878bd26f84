"""After install(), tf.compat.v1.profiler gives what stock TensorFlow gives.

Each scenario is played on both, with the same recorded runs. After every step the saved
profile, the coverage and the shapes in the user's graph must agree, and at the end the views.
"""

import itertools

import pytest
import tensorflow as tf
from tensorflow.core.profiler.tfprof_log_pb2 import OpLogProto, ProfileProto
from tensorflow.python.framework import ops
from tensorflow.python.profiler import tfprof_logger

import tfprof
from training import Network, show_all, totals, v1


class Play(Network):
    """One playing of a scenario. The first records its runs, and the second repeats them."""

    def __init__(self, runs):
        super().__init__()
        self.runs, self.run_numbers = runs, itertools.count()
        self.seen = []
        self.profiler = None

    def start(self, op_log=None):
        self.profiler = v1.profiler.Profiler(self.graph, op_log)
        self.observe()

    def run(self, fetches=None, batch=4, network=None):
        network, number = network or self, next(self.run_numbers)
        if number == len(self.runs):
            with network.session() as session:
                self.runs.append(network.trace(session, fetches, batch))
        return self.runs[number]

    def step(self, *arguments, **options):
        self.profiler.add_step(len(self.seen), self.run(*arguments, **options))
        self.observe()

    def observe(self):
        saved = ProfileProto.FromString(self.profiler.serialize_to_string())
        self.nodes = {
            node.name: describe(node, saved.id_to_string) for node in saved.nodes.values()
        }
        self.seen += [self.nodes, self.profiler._coverage, self.shapes()]

    def shapes(self):
        return {t.name: str(t.shape) for op in self.graph.get_operations() for t in op.outputs}

    def flops(self, name):
        return self.nodes[name]["float_ops"]

    def finish(self):
        for view in ("name_scope", "graph", "operations", "python") if self.profiler else ():
            self.seen.append(totals(getattr(self.profiler, f"profile_{view}")(show_all())))
        return self.seen


def describe(node, strings):
    return {
        "id": node.id,
        "float_ops": node.float_ops,
        "types": sorted(node.op_types),
        "inputs": dict(node.inputs),
        "attrs": dict(node.attrs),
        "steps": sorted(node.execs),
        "stack": [
            (strings[t.file_id], t.lineno, strings[t.function_id]) for t in node.trace.traces
        ],
    }


def register(op_type, count):
    ops.RegisterStatistics(op_type, "flops")(lambda *arguments: ops.OpStats("flops", count()))


def shapes_from_runs(play):
    play.start()
    assert play.flops("Square") == 0
    play.step(play.output)
    play.step()
    assert play.flops("Square") == 4 * 8
    play.step()


def batch_size_changes(play):
    small, large = play.run(play.output, batch=2), play.run(batch=6)
    play.start()
    for step, run in enumerate([small, large, small]):
        play.profiler.add_step(step, run)
        play.observe()


def graph_grows(play):
    play.start()
    play.step()
    head = play.dense(play.output, "head")
    play.step()
    play.step(head)
    assert "_trainable_variables" in play.nodes["head/kernel"]["types"]
    with play.graph.as_default(), tf.control_dependencies([play.train, head.op, play.output.op]):
        doubled = tf.multiply(head, 2)
    play.step(doubled)


def loop_is_added(play):
    """A v1 loop rewires its Merge ops after making them."""
    play.start()
    v1.disable_control_flow_v2()
    try:
        with play.graph.as_default():
            loop = tf.while_loop(lambda i, x: i < 3, lambda i, x: (i + 1, x * 2), [0, play.output])
    finally:
        v1.enable_control_flow_v2()
    play.step(loop)
    play.step(loop)


def set_shape_on_idle_ops(play):
    with play.graph.as_default():
        idle = v1.placeholder(tf.float32, None)
        product = tf.matmul(idle, tf.ones([8, 8]), name="idle_product")
    play.start()
    play.step()
    idle.set_shape([None, 8])
    play.step()
    idle.set_shape([5, 8])
    play.step()
    assert play.flops("idle_product") == 0
    product.set_shape([5, 8])
    play.step()
    assert play.flops("idle_product") == 2 * 5 * 8 * 8


def statistics_registered_later(play):
    play.start()
    play.step()
    counts = [7]
    register("Tanh", lambda: counts[-1])
    for count in 7, 9, 0:
        counts.append(count)
        play.step()
    assert play.flops("layer_0/Tanh") == 9


def trainable_collection_changes(play):
    with play.graph.as_default():
        frozen = v1.get_variable("frozen", [3], trainable=False)
    play.start()
    play.step()
    trainable = play.graph.get_collection_ref(v1.GraphKeys.TRAINABLE_VARIABLES)
    trainable[0] = frozen
    play.step()
    assert "_trainable_variables" in play.nodes["frozen"]["types"]
    trainable.clear()
    play.step()


def users_log():
    stack = {"traces": [{"file_id": 1, "lineno": 5, "function_id": 2}]}
    return OpLogProto(
        log_entries=[
            {"name": "layer_0/MatMul", "float_ops": 1000, "types": ["mine"]},
            {"name": "layer_0/Tanh", "float_ops": 33, "code_def": stack},
            {"name": "absent", "types": ["mine"]},
        ]
    )


def users_op_log(play):
    play.start(users_log())
    assert play.flops("layer_0/MatMul") == 1000
    play.step()
    play.step()
    assert play.flops("layer_0/Tanh") == 33


def graph_is_swapped(play):
    """As TensorFlow's ProfileContext does when there are several sessions."""
    other = Network(width=4)
    play.start()
    for network in play, other, play:
        play.profiler._graph = network.graph
        play.step(network=network)


def step_fails_midway(play):
    play.start()
    play.step()
    head = play.dense(play.output, "head")
    with pytest.raises((TypeError, OverflowError)):
        play.profiler.add_step(2**64, play.run(head))
    play.step()


def no_graph(play):
    play.profiler = v1.profiler.Profiler()
    play.step()
    play.profiler = None  # Without stacks there is no code view to compare.


def one_shots(play):
    for run in None, play.run():
        for view in "scope", "graph", "op", "code":
            play.seen.append(
                totals(v1.profiler.profile(play.graph, run, users_log(), view, show_all()))
            )
        log = tfprof_logger.merge_default_with_oplog(play.graph, users_log(), run)
        play.seen += [log, play.shapes()]
    advice = v1.profiler.advise(play.graph, run).checkers["ExpensiveOperationChecker"]
    play.seen.append(list(advice.reports))


@pytest.mark.parametrize(
    "scenario",
    [
        shapes_from_runs,
        batch_size_changes,
        graph_grows,
        loop_is_added,
        set_shape_on_idle_ops,
        statistics_registered_later,
        trainable_collection_changes,
        users_op_log,
        graph_is_swapped,
        step_fails_midway,
        no_graph,
        one_shots,
    ],
)
def test_same_as_stock(scenario, monkeypatch):
    runs, outcomes = [], []
    rules = ops._stats_registry._registry
    for switch in tfprof.uninstall, tfprof.install:
        monkeypatch.setattr(ops._stats_registry, "_registry", dict(rules))
        play = Play(runs)
        switch()
        try:
            scenario(play)
            outcomes.append(play.finish())
        finally:
            play.profiler = None  # Collected later, a stock one would end another test's.
            tfprof.uninstall()
    stock, ours = outcomes
    for expected, actual in zip(stock, ours, strict=True):
        assert actual == expected
