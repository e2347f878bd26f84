"""Completes a graph's shapes from its runs, as profiling with TensorFlow does."""

from collections.abc import Iterable
from types import SimpleNamespace

from tensorflow.core.protobuf.config_pb2 import RunMetadata
from tensorflow.python.framework.ops import Graph, Operation
from tensorflow.python.profiler import tfprof_logger


class ShapeFiller:
    """Shows TensorFlow's own routine only the records of ops that still lack a shape."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._incomplete: dict[str, Operation] = {}

    def add(self, new_ops: Iterable[Operation]) -> None:
        self._incomplete |= {op.name: op for op in new_ops if _lacks_shape(op)}

    def fill(self, run_meta: RunMetadata) -> None:
        if not self._incomplete:
            return
        records = [
            record
            for device in run_meta.step_stats.dev_stats
            for record in device.node_stats
            if record.node_name in self._incomplete
        ]
        # It only reads the records, so they need not be copied into a real message.
        steps = SimpleNamespace(dev_stats=[SimpleNamespace(node_stats=records)])
        tfprof_logger._fill_missing_graph_shape(self._graph, SimpleNamespace(step_stats=steps))
        for name in {record.node_name for record in records}:
            if not _lacks_shape(self._incomplete[name]):
                del self._incomplete[name]


def _lacks_shape(op: Operation) -> bool:
    return not all(tensor.shape.is_fully_defined() for tensor in op.outputs)
