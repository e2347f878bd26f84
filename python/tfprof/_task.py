"""Waits for a long operation of the library in short slices, so that Ctrl-C gets through."""

from __future__ import annotations

from tfprof import _console, _library


def run(operation: str, *inputs: _library.Data, can_finish_early: bool = False) -> bytes:
    """Starts a task of cabi/task.go, and returns its data.

    If it can finish early, the first Ctrl-C has it do so before it is raised. Others give it up.
    """
    task = _library.Handle(operation, *inputs)
    try:
        return _wait(task, finish=False)
    except KeyboardInterrupt:
        if can_finish_early:
            try:
                _wait(task, finish=True)
            except RuntimeError as error:
                _console.warn(error)
        raise
    finally:
        task.close()


def _wait(task: _library.Handle, finish: bool) -> bytes:
    with _console.progress_line() as show:
        while not (reply := task.call("task.wait", number=finish)).number:
            show(reply.data.decode())
    return task.call("task.result").data
