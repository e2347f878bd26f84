"""Finds a gradient's forward op, since its own stack ends at one line for all: tape.gradient."""

from __future__ import annotations

from types import FrameType
from typing import Any

import tensorflow as tf


def forward_op(frame: FrameType | None, own_op: str) -> Any:
    """Returns the op for which TensorFlow's own gradient rule has called `frame`, or None.

    A gradient that the user wrote has a line that tells more. `own_op` starts our ops' names.
    """
    while frame is not None and "/tensorflow/python/" in frame.f_code.co_filename:
        if frame.f_code.co_name == "_gradient_function":  # A tape calls it for each forward op.
            known = frame.f_locals
            return _op_between(
                known.get("op_name"), known.get("inputs"), known.get("outputs"), own_op
            )
        if frame.f_code.co_name == "_GradientsHelper":  # That of tf.gradients, loops and calls.
            return frame.f_locals.get("op")
        frame = frame.f_back
    return None


def _op_between(op_type: str | None, inputs: Any, outputs: Any, own_op: str) -> Any:
    """A tape keeps only the tensors that the gradient needs, and their ops may be our own."""
    for tensor in filter(tf.is_symbolic_tensor, outputs or ()):
        op = tensor.op
        while op.type != op_type and op.name.startswith(own_op) and op.inputs:
            op = op.inputs[0].op
        if op.type == op_type:
            return op
    read = [(i, tensor) for i, tensor in enumerate(inputs or ()) if tf.is_symbolic_tensor(tensor)]
    readers = [
        op
        for op in (read[0][1].consumers() if read else ())
        if op.type == op_type and all(i < len(op.inputs) and op.inputs[i] is t for i, t in read)
    ]
    return readers[0] if len(readers) == 1 else None
