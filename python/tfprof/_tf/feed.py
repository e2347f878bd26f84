"""Works out what a profiler has not yet been told about a graph."""

from tensorflow.core.protobuf.config_pb2 import RunMetadata
from tensorflow.python.framework.ops import Graph

from tfprof._tf import graph_def, op_log
from tfprof._tf.flops import FlopTracker
from tfprof._tf.shapes import ShapeFiller


class GraphFeed:
    """TensorFlow sends the whole graph and op log with every step; this sends the changes.

    The outcome is the same, since a profiler keeps a node's first definition and stack,
    all of its types, and its last non-zero FLOP count.
    """

    def __init__(self, graph: Graph, ops_sent: int = 0) -> None:
        """The profiler has the definitions and stacks of the first `ops_sent` ops."""
        self.graph = graph
        self._ops_sent = ops_sent
        self._ops_tracked = 0
        self._shapes = ShapeFiller(graph)
        self._flops = FlopTracker()
        self._trainable: set[str] = set()

    def changes(self, run_meta: RunMetadata) -> tuple[bytes, bytes]:
        """Completes the graph's shapes from a run, and returns a GraphDef and an op log."""
        ops = self.graph.get_operations()  # In order of creation; none is ever removed.
        untracked, unsent = ops[self._ops_tracked :], ops[self._ops_sent :]
        self._ops_tracked = self._ops_sent = len(ops)
        self._shapes.add(untracked)
        self._shapes.fill(run_meta)

        trainable = set(op_log.trainable_names(self.graph))
        log = op_log.OpLog()
        log.add_stacks(unsent)
        log.add_flops(self._flops.update(untracked))
        log.mark_trainable(trainable - self._trainable)
        self._trainable = trainable

        nodes = graph_def.serialize(self.graph, {op.name for op in unsent}) if unsent else b""
        return nodes, log.serialize()
