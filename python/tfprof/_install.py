"""Puts tf.compat.v1.profiler on our core: now, or as soon as TensorFlow is imported."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

_ANALYZER = "tensorflow.python.profiler.model_analyzer"

# Undoes install(). None while not installed.
_undo: contextlib.ExitStack | None = None


def install() -> None:
    """Makes tf.compat.v1.profiler use tfprof. It does not import TensorFlow.

    Raises RuntimeError while a Profiler made on TensorFlow's own core is alive.
    """
    global _undo
    if _undo is not None:
        return
    with contextlib.ExitStack() as undo:
        if _ANALYZER in sys.modules:
            _patch(undo, check_native=True)
        else:
            watcher = _ImportWatcher()
            sys.meta_path.insert(0, watcher)
            undo.callback(sys.meta_path.remove, watcher)
        _undo = undo.pop_all()


def uninstall() -> None:
    """Undoes install(). Profilers that were made in between stay on tfprof."""
    global _undo
    if _undo is not None:
        _undo.close()
        _undo = None


def _patch(undo: contextlib.ExitStack, *, check_native: bool) -> None:
    from tfprof._tf import patches

    if check_native:
        patches.refuse_native_profilers()
    patches.apply(undo)


class _ImportWatcher:
    """An import finder that patches TensorFlow's model analyzer once it has loaded."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name == _ANALYZER else None
        if spec is None:
            return None
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_patch(module: ModuleType) -> None:
            execute(module)
            if _undo is not None:
                _patch(_undo, check_native=False)

        loader.exec_module = execute_and_patch
        return spec
