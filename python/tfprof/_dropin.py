"""What TensorFlow's callers expect of a query, whichever profiler answers it."""

from collections.abc import Callable

from tfprof import _console, _library, _native


def answer(query: Callable[[], _native.Reply]) -> bytes:
    """Returns the query's proto, or b"" with the reason on stderr if it is refused."""
    try:
        return query().data
    except _library.RefusedError as reason:
        _console.warn(reason)
        return b""
