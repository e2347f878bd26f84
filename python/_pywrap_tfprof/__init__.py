"""A drop-in for tensorflow.python.util._pywrap_tfprof.

Protos are passed serialized. All functions but PrintModelAnalysis act on the live profiler,
of which a process has one.
"""

from tfprof import _console, _dropin, _library
from tfprof._library import Data as _Data
from tfprof._library import Path as _Path
from tfprof._native import LIVE_PROFILER as _LIVE

__all__ = [
    "AddStep",
    "DeleteProfiler",
    "NewProfiler",
    "PrintModelAnalysis",
    "Profile",
    "ProfilerFromFile",
    "SerializeToString",
    "WriteProfile",
]


def PrintModelAnalysis(
    graph: _Data, run_meta: _Data, op_log: _Data, command: _Data, options: _Data, /
) -> bytes:
    """Answers one query on a graph, its run as step 0, and its op log."""
    inputs = graph, run_meta, op_log, command, options
    return _dropin.answer(lambda: _library.call("query_once", *inputs))


def NewProfiler(graph: _Data, op_log: _Data, /) -> bool:
    """Starts the live profiler. Returns False, and changes nothing, if an input is corrupt."""
    try:
        _library.call("live.new", graph, op_log)
    except ValueError as cause:
        _console.warn(cause)
        return False
    return True


def ProfilerFromFile(path: _Path, /) -> None:
    """Starts the live profiler from a saved one, or replaces its content."""
    _library.call("live.read_file", _library.encode_path(path))


def DeleteProfiler() -> None:
    """Drops the live profiler, once every NewProfiler call has had its DeleteProfiler."""
    if _library.is_loaded():
        _library.call("live.delete")


def AddStep(step: int, graph: _Data, run_meta: _Data, op_log: _Data, /) -> float:
    """Adds new nodes, a run and an op log. Returns the share of nodes seen to run so far."""
    inputs = graph, run_meta, op_log
    return _library.call("profiler.add_step", *inputs, handle=_LIVE, number=step).number


def Profile(command: _Data, options: _Data, /) -> bytes:
    """Answers a query: scope, graph, op, code or advise."""
    return _dropin.answer(lambda: _library.call("profiler.query", command, options, handle=_LIVE))


def SerializeToString() -> bytes:
    """Returns the live profiler as a ProfileProto."""
    return _library.call("profiler.write", handle=_LIVE).data


def WriteProfile(path: _Path, /) -> None:
    """Saves the live profiler as a ProfileProto, atomically."""
    _library.call("profiler.write_file", _library.encode_path(path), handle=_LIVE)
