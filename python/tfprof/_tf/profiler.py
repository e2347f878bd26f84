"""tf.compat.v1.profiler.Profiler on a handle of its own."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Mapping
from typing import Any

from google.protobuf.message import DecodeError, Message
from tensorflow.core.profiler import tfprof_output_pb2 as output
from tensorflow.core.profiler.tfprof_log_pb2 import OpLogProto
from tensorflow.core.protobuf.config_pb2 import RunMetadata
from tensorflow.python.eager import context
from tensorflow.python.framework import ops
from tensorflow.python.profiler import model_analyzer, tfprof_logger

from tfprof import _console, _dropin, _library
from tfprof._tf import graph_def
from tfprof._tf.feed import GraphFeed

Options = Mapping[str, Any]

_instances: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


class _Core:
    """One profiler in the library, and what it has been told."""

    def __init__(self, graph: ops.Graph | None, op_log: OpLogProto | None) -> None:
        self._lock = threading.Lock()
        self._feed = GraphFeed(graph, len(graph.get_operations())) if graph else None
        log = tfprof_logger.merge_default_with_oplog(graph, op_log).SerializeToString()
        self.handle = _library.Handle("profiler.new", graph_def.serialize(graph), log)

    def add_step(self, graph: ops.Graph | None, step: int, run_meta: RunMetadata) -> float:
        self.handle.refuse_if_inherited()
        run = run_meta.SerializeToString()
        with self._lock:
            # After a failure there is no feed, and the next step sends everything.
            feed, self._feed = self._feed, None
            if graph:
                if feed is None or feed.graph is not graph:
                    feed = GraphFeed(graph)
                nodes, log = feed.changes(run_meta)
            else:
                default_log = tfprof_logger.merge_default_with_oplog(None, run_meta=run_meta)
                feed, nodes, log = None, b"", default_log.SerializeToString()
            coverage = self.handle.call("profiler.add_step", nodes, run, log, number=step).number
            self._feed = feed
        return coverage

    def query(self, command: str, options: Message, result: Message) -> Message:
        chosen = options.SerializeToString()
        answer = _dropin.answer(lambda: self.handle.call("profiler.query", command, chosen))
        try:
            result.ParseFromString(answer)
        except DecodeError as error:
            _console.warn(f"protobuf cannot read the answer ({error}): lower max_depth")
        return result

    def view(self, command: str, options: Options, result: Message) -> Message:
        return self.query(command, model_analyzer._build_options(options), result)


class Profiler(model_analyzer.Profiler):
    """install() copies these methods to the base class, so none may use super() or a new one."""

    def __init__(self, graph: ops.Graph | None = None, op_log: OpLogProto | None = None) -> None:
        if not graph and not context.executing_eagerly():
            graph = ops.get_default_graph()
        # ProfileContext reads _coverage, and sets _graph to that of each session.
        self._coverage = 0.0
        self._graph = graph
        self._tfprof = _Core(graph, op_log)
        _instances[id(self)] = self

    def __del__(self) -> None:
        """Leaves the live profiler alone; the handle closes itself."""

    def add_step(self, step: int, run_meta: RunMetadata) -> None:
        """Adds a traced run. Runs with the same `step` merge."""
        self._coverage = self._tfprof.add_step(self._graph, step, run_meta)

    def profile_python(self, options: Options) -> output.MultiGraphNodeProto:
        """Reports by the Python code that made the nodes."""
        return self._tfprof.view("code", options, output.MultiGraphNodeProto())

    def profile_operations(self, options: Options) -> output.MultiGraphNodeProto:
        """Reports by type of op."""
        return self._tfprof.view("op", options, output.MultiGraphNodeProto())

    def profile_name_scope(self, options: Options) -> output.GraphNodeProto:
        """Reports by name scope."""
        return self._tfprof.view("scope", options, output.GraphNodeProto())

    def profile_graph(self, options: Options) -> output.GraphNodeProto:
        """Reports along the graph's edges."""
        return self._tfprof.view("graph", options, output.GraphNodeProto())

    def advise(self, options: Options | None) -> output.AdviceProto:
        """Runs the checkers that `options` names."""
        checkers = model_analyzer._build_advisor_options(options)
        return self._tfprof.query("advise", checkers, output.AdviceProto())

    def serialize_to_string(self) -> bytes:
        """Returns a ProfileProto, which the `tfprof` command reads."""
        return self._tfprof.handle.call("profiler.write").data

    def _write_profile(self, filename: _library.Path) -> None:
        self._tfprof.handle.call("profiler.write_file", _library.encode_path(filename))


def keep_survivors() -> None:
    """Gives our profilers a class that keeps our methods when the base class loses them."""
    for instance in list(_instances.values()):
        kind = type(instance)
        if kind is model_analyzer.Profiler:
            instance.__class__ = Profiler
        elif not issubclass(kind, Profiler):
            instance.__class__ = type(kind.__name__, (kind, Profiler), {})
