"""Builds op logs: what only Python knows about the nodes of a graph."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping

from tensorflow.core.profiler.tfprof_log_pb2 import OpLogEntry, OpLogProto
from tensorflow.core.protobuf.config_pb2 import RunMetadata
from tensorflow.python.framework.ops import Graph, GraphKeys, Operation
from tensorflow.python.profiler.tfprof_logger import TRAINABLE_VARIABLES

from tfprof import _console
from tfprof._tf import flops
from tfprof._tf.shapes import ShapeFiller
from tfprof._tf.stacks import StackEncoder


class OpLog:
    """Gathers facts about nodes into one entry for each."""

    def __init__(self) -> None:
        self.entries: dict[str, OpLogEntry] = {}
        self.stacks = StackEncoder()

    def add_stacks(self, ops: Iterable[Operation]) -> None:
        for op in ops:
            self.entries[op.name] = OpLogEntry(name=op.name, code_def=self.stacks.encode(op))

    def add_flops(self, counts: Mapping[str, int | None]) -> None:
        for name, count in counts.items():
            if count:
                self._entry(name).float_ops = count

    def mark_trainable(self, names: Iterable[str]) -> None:
        for name in names:
            self._entry(name).types.append(TRAINABLE_VARIABLES)

    def serialize(self) -> bytes:
        if not self.entries:
            return b""
        strings = {number: text for text, number in self.stacks.string_ids.items()}
        log = OpLogProto(log_entries=self.entries.values(), id_to_string=strings)
        serialized: bytes = log.SerializeToString()
        return serialized

    def _entry(self, name: str) -> OpLogEntry:
        if name not in self.entries:
            self.entries[name] = OpLogEntry(name=name)
        return self.entries[name]


def trainable_names(graph: Graph) -> list[str]:
    return [variable.op.name for variable in graph.get_collection(GraphKeys.TRAINABLE_VARIABLES)]


def log_all_ops(
    graph: Graph,
    run_meta: RunMetadata | None = None,
    add_trace: bool = True,
    add_trainable_var: bool = True,
) -> tuple[dict[str, OpLogEntry], dict[str, int]]:
    """Takes the place of tfprof_logger._get_logged_ops: entries by name, and string ids."""
    ops = graph.get_operations()
    if run_meta:
        shapes = ShapeFiller(graph)
        shapes.add(ops)
        shapes.fill(run_meta)
    find_rule = functools.cache(flops.find_rule)
    counts = {op.name: flops.count(op) for op in ops if find_rule(op.type) is not None}
    if not run_meta and (uncounted := list(counts.values()).count(None)):
        _console.warn(
            f"{uncounted} ops have no FLOP count because their shapes are incomplete; "
            "a traced run (run_meta) completes them"
        )
    log = OpLog()
    log.add_stacks(ops if add_trace else ())
    log.add_flops(counts)
    log.mark_trainable(trainable_names(graph) if add_trainable_var else ())
    return log.entries, log.stacks.string_ids
