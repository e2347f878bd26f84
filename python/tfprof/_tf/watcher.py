"""Puts a debug op behind every float tensor as a function is traced, and marks each call."""

from __future__ import annotations

import collections
import inspect
import re
import sys
import traceback
import warnings
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.framework import attr_value_pb2
from tensorflow.python.eager import context
from tensorflow.python.framework import op_callbacks
from tensorflow.python.ops import control_flow_util
from tensorflow.python.saved_model import save_context

from tfprof._tf.gradients import forward_op
from tfprof._tf.script import Script

# TensorFlow looks at the ops of these outputs, so they are watched where they are read instead.
_KEPT_AS_IS = frozenset(
    {
        *("Const", "Placeholder", "PlaceholderWithDefault", "Identity", "IdentityN"),
        *("If", "StatelessIf", "Case", "StatelessCase", "While", "StatelessWhile"),
        *("PartitionedCall", "StatefulPartitionedCall"),
    }
)
# Beyond the first, their outputs are scratch space that may hold anything.
_WITH_SCRATCH = ("FusedBatchNorm", "CudnnRNN")
_OUR_OP = "tfprof"
# Keras gives one name to the functions of all three.
_KERAS_PHASES = ("fit", "evaluate", "predict")


@dataclass
class _Function:
    label: str
    # The name of the tensor that each debug op passes on.
    originals: dict[str, str] = field(default_factory=dict)
    # The debug ops that are in no data path, by their tensor's name.
    beside: dict[str, Any] = field(default_factory=dict)


class Watcher:
    """Is active from its creation until `close`."""

    def __init__(self, url: str, name: str, values: bool) -> None:
        if not tf.compat.v1.executing_eagerly_outside_functions():
            raise RuntimeError(
                "tfprof.debug is for TensorFlow 2; wrap a session in GrpcDebugWrapperSession"
            )
        self._url, self._values, self._is_closed = url, values, False
        self._script = Script(url)
        self._functions: weakref.WeakKeyDictionary[Any, _Function | None]
        self._functions = weakref.WeakKeyDictionary()
        self._traces: collections.Counter[str] = collections.Counter()
        self._calls: collections.Counter[tuple[str, str]] = collections.Counter()
        self._bad_eager_ops: set[tuple[Any, ...]] = set()
        self._script.add(job=name)
        self._script.send()
        self._context = context.context()
        self._call_function = self._context.call_function
        self._context.call_function = self._mark_and_call
        op_callbacks.add_op_callback(self._on_op)

    def close(self) -> None:
        self._is_closed = True  # Only the thread that added a callback can remove it.
        del self._context.call_function
        if self._on_op in self._context.op_callbacks:
            op_callbacks.remove_op_callback(self._on_op)

    def _mark_and_call(self, name: str | bytes, *arguments: Any, **keywords: Any) -> Any:
        phase = next((f.f_code.co_name for f in _frames() if _is_keras_phase(f)), "")
        function = re.sub(r"^__(inference|forward)_|_\d+$", "", tf.compat.as_str(name))
        self._script.add(run={"step": self._calls[function, phase], "counted": True})
        self._calls[function, phase] += 1
        self._script.send()
        return self._call_function(name, *arguments, **keywords)

    def _on_op(
        self,
        raw_type: str | bytes,
        inputs: Sequence[Any],
        _attributes: Any,
        outputs: Sequence[Any] | None,
        op_name: str | None = None,
        graph: Any = None,
    ) -> list[Any] | None:
        """TensorFlow hands the result to the next callback, which None would break."""
        if outputs is None:
            return None
        op_type: str = tf.compat.as_str(raw_type)
        if self._is_closed or op_type.startswith(("Debug", "__")) or not outputs:
            return list(outputs)
        checked = outputs[:1] if op_type.startswith(_WITH_SCRATCH) else outputs
        if graph is None:
            self._check_eager(op_type, inputs, checked)
            return list(outputs)
        function = self._function_of(graph)
        if function is None or op_type in _KEPT_AS_IS or not any(map(_is_float, checked)):
            return list(outputs)
        op = outputs[0].op
        self._describe(function, op, (forward_op(sys._getframe(1), _OUR_OP) or op).traceback)
        for tensor in op.inputs:
            if _is_float(tensor) and tensor.name not in function.originals:
                op._add_control_input(self._watch_beside(function, tensor))
        watched = [self._watch(function, out) if _is_float(out) else out for out in checked]
        return [*watched, *outputs[len(checked) :]]

    def _function_of(self, graph: Any) -> _Function | None:
        if graph not in self._functions:
            self._functions[graph] = None
            if self._can_watch(graph):
                self._traces[graph.name] += 1
                count = self._traces[graph.name]
                self._functions[graph] = _Function(graph.name + (f"#{count}" if count > 1 else ""))
        return self._functions[graph]

    def _can_watch(self, graph: Any) -> bool:
        if not graph.building_function or graph.name == "scratch_graph":
            return False
        # An input pipeline runs ahead of the steps, and a saved model must not need a listener.
        if save_context.in_save_context() or any(map(_is_dataset_function, _frames())):
            return False
        if not control_flow_util.GraphOrParentsInXlaContext(graph):
            return True
        outer = graph.outer_graph
        if not (outer.building_function and control_flow_util.GraphOrParentsInXlaContext(outer)):
            message = (
                f"XLA compiles the function {graph.name}, so its tensors cannot be watched. "
                "Set jit_compile=False in tf.function or model.compile."
            )
            self._script.add(warning=message)
            warnings.warn(f"tfprof.debug: {message}", RuntimeWarning, stacklevel=1)
        return False

    def _describe(self, function: _Function, op: Any, stack: Any) -> None:
        inputs = [function.originals.get(tensor.name, tensor.name) for tensor in op.inputs]
        self._script.add_node(function.label, op.name, op.type, inputs, stack)

    def _debug_op(self, graph: str, name: str, tensor: Any) -> Any:
        op = tf.raw_ops.DebugIdentity
        if not self._values:
            op = tf.raw_ops.DebugNumericSummary
            if tensor.dtype.size < tf.float32.size:  # It has no kernel for those.
                tensor = tf.raw_ops.Cast(x=tensor, DstT=tf.float32, name=_OUR_OP)
        return op(
            input=tensor, device_name=graph, tensor_name=name, debug_urls=[self._url], name=_OUR_OP
        )

    def _watch(self, function: _Function, tensor: Any) -> Any:
        """Returns what to use in the tensor's place, which exists only once that is sent."""
        with tf.name_scope(""):
            passed = self._debug_op(function.label, tensor.name, tensor)
            if self._values:
                passed.op._set_attr("_gradient_op_type", attr_value_pb2.AttrValue(s=b"Identity"))
            else:
                with tf.control_dependencies([_pinned(passed.op)]):
                    passed = tf.raw_ops.Identity(input=tensor, name=_OUR_OP)
        passed.set_shape(tensor.shape)
        function.originals[passed.name] = tensor.name
        return passed

    def _watch_beside(self, function: _Function, tensor: Any) -> Any:
        if tensor.name not in function.beside:
            self._describe(function, tensor.op, tensor.op.traceback)
            with tf.name_scope(""), tf.control_dependencies(None):
                debug_op = self._debug_op(function.label, tensor.name, tensor).op
            function.beside[tensor.name] = _pinned(debug_op)
        return function.beside[tensor.name]

    def _check_eager(self, op_type: str, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        """Sends an eager op only the first time that it makes a NaN or Inf of finite inputs."""
        if not any(map(_is_bad, outputs)) or any(map(_is_bad, inputs)):
            return
        stack = traceback.extract_stack()
        place = (op_type, *((frame.filename, frame.lineno) for frame in stack))
        if place in self._bad_eager_ops:
            return
        self._bad_eager_ops.add(place)
        graph = f"eager#{len(self._bad_eager_ops)}"
        read = {f"input:{i}": tensor for i, tensor in enumerate(inputs) if _is_float(tensor)}
        made = {f"{op_type}:{i}": tensor for i, tensor in enumerate(outputs) if _is_float(tensor)}
        self._script.add(run={"step": -1})
        self._script.add_node(graph, op_type, op_type, list(read), stack)
        self._script.send()
        for name, tensor in (read | made).items():
            tf.raw_ops.DebugIdentity(
                input=tf.constant(tensor.numpy()),  # A copy, of which no tape knows.
                device_name=graph,
                tensor_name=name,
                debug_urls=[self._url],
            )


def _pinned(op: Any) -> Any:
    """TensorFlow prunes a debug op whose output nobody reads, even behind a control edge."""
    op._set_attr("_grappler_do_not_remove", attr_value_pb2.AttrValue(b=True))
    return op


def _is_float(tensor: Any) -> bool:
    return isinstance(tensor, tf.Tensor) and bool(tensor.dtype.is_floating)


def _is_bad(tensor: Any) -> bool:
    return _is_float(tensor) and not np.isfinite(tensor._numpy()).all()


def _frames() -> Iterator[FrameType]:
    frame = inspect.currentframe()
    while frame is not None:
        yield frame
        frame = frame.f_back


def _is_keras_phase(frame: FrameType) -> bool:
    return frame.f_code.co_name in _KERAS_PHASES and "keras" in frame.f_code.co_filename


def _is_dataset_function(frame: FrameType) -> bool:
    return frame.f_code.co_filename.endswith("/data/ops/structured_function.py")
