"""Serializes a graph with its shapes, and without the functions that the views ignore."""

from __future__ import annotations

from collections.abc import Container

from tensorflow.core.framework.graph_pb2 import GraphDef
from tensorflow.core.framework.tensor_shape_pb2 import TensorShapeProto
from tensorflow.python.framework.ops import Graph


def serialize(graph: Graph | None, only: Container[str] | None = None) -> bytes:
    """Returns a GraphDef of all nodes, or of those named in `only`."""
    if not graph:
        return b""
    # Operation.node_def would be cheaper for a few nodes, but orders control inputs differently.
    definition = graph.as_graph_def()
    definition.ClearField("library")
    if only is not None:
        definition = GraphDef(node=[node for node in definition.node if node.name in only])
    _add_shapes(graph, definition)
    serialized: bytes = definition.SerializeToString()
    return serialized


def _add_shapes(graph: Graph, definition: GraphDef) -> None:
    outputs = {op.name: op.outputs for op in graph.get_operations()}
    protos: dict[tuple[int | None, ...] | None, TensorShapeProto] = {}
    for node in definition.node:
        for tensor in outputs.get(node.name, ()):
            shape = tensor.shape
            sizes = None if shape.rank is None else tuple(shape.as_list())
            if sizes not in protos:
                protos[sizes] = shape.as_proto()
            node.attr["_output_shapes"].list.shape.append(protos[sizes])
