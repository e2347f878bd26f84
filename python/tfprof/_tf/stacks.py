"""Turns the Python stacks of ops into CodeDefs."""

from __future__ import annotations

import itertools
import os
import runpy

from tensorflow.core.profiler.tfprof_log_pb2 import CodeDef
from tensorflow.python.framework.ops import Operation

# File, line number, function and source line.
Frame = tuple[str, int, str, str]

_RUNNER_FILE = os.path.join(os.path.dirname(os.path.dirname(__file__)), "_run.py")
_RUNPY_FILE = runpy.run_path.__code__.co_filename


class StackEncoder:
    """Encodes each distinct stack once; a training graph has some twenty ops to a stack."""

    def __init__(self) -> None:
        self.string_ids = {"none": 0}
        self._encoded: dict[object, CodeDef] = {}

    def encode(self, op: Operation) -> CodeDef | None:
        stack = op.traceback
        if not stack:
            return None
        code = self._encoded.get(stack)
        if code is None:
            frames = _without_runner([tuple(frame) for frame in stack])
            code = self._encoded[stack] = CodeDef(traces=map(self._encode_frame, frames))
        return code

    def _encode_frame(self, frame: Frame) -> CodeDef.Trace:
        file, line_number, function, line = frame
        return CodeDef.Trace(
            file_id=self._intern(file),
            lineno=line_number or -1,
            function_id=self._intern(function),
            line_id=self._intern(line),
            func_start_line=-1,
        )

    def _intern(self, text: str) -> int:
        return self.string_ids.setdefault(text, len(self.string_ids)) if text else 0


def _without_runner(frames: list[Frame]) -> list[Frame]:
    """A script has the same code view under `python -m tfprof run` as under `python`."""
    inner = itertools.dropwhile(lambda frame: frame[0] != _RUNNER_FILE, frames)
    own = itertools.dropwhile(lambda frame: frame[0] in (_RUNNER_FILE, _RUNPY_FILE), inner)
    return list(own) or frames
