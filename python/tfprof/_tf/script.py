"""Tells the listener what a session would: the graphs, the stacks, the sources and the steps."""

from __future__ import annotations

import json
import linecache
import threading
from collections.abc import Iterable
from typing import Any

import tensorflow as tf

# core/internal/service/debugger/script.go reads this tensor.
_TENSOR_NAME = "_tfprof:0"
# TensorFlow fails on a string that does not fit one message.
_MOST_LINE_BYTES = 4_000_000


class Script:
    """Gathers lines, and sends them on the stream that the tensors take."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._lock = threading.Lock()
        self._lines: list[str] = []
        self._stacks: dict[tuple[str, tuple[tuple[str, int, str], ...]], list[str]] = {}
        self._sent_files: set[str] = set()

    def add(self, **line: Any) -> None:
        with self._lock:
            self._add(line)

    def _add(self, line: dict[str, Any]) -> None:
        text = json.dumps(line)
        if len(text) < _MOST_LINE_BYTES:
            self._lines.append(text)

    def add_node(
        self, graph: str, name: str, op: str, inputs: list[str], stack: Iterable[Any]
    ) -> None:
        frames = tuple(
            (frame.filename, frame.lineno, frame.name)
            for frame in stack
            if "/tensorflow/python/" not in frame.filename and "/tfprof/_tf/" not in frame.filename
        )
        with self._lock:
            self._add({"node": {"graph": graph, "name": name, "op": op, "inputs": inputs}})
            self._stacks.setdefault((graph, frames), []).append(name)

    def _add_stacks(self) -> None:
        for (graph, frames), nodes in self._stacks.items():
            calls = [{"file": file, "line": line, "function": name} for file, line, name in frames]
            self._add({"stack": {"graph": graph, "frames": calls, "nodes": nodes}})
            for path in {file for file, _, _ in frames} - self._sent_files:
                self._sent_files.add(path)
                if "-packages/" not in path:
                    self._add({"source": {"path": path, "lines": linecache.getlines(path)}})
        self._stacks.clear()

    def send(self) -> None:
        with self._lock:
            self._add_stacks()
            lines, self._lines = self._lines, []
        if not lines:
            return
        try:
            with tf.init_scope(), tf.device("CPU:0"):
                tf.raw_ops.DebugIdentity(
                    input=tf.constant(lines), tensor_name=_TENSOR_NAME, debug_urls=[self._url]
                )
        except tf.errors.OpError as error:
            raise ConnectionError(
                f"the listener at {self._url} has gone, and TensorFlow does not reconnect; "
                "start it, and then this job, again"
            ) from error
