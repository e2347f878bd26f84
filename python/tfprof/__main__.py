"""`python -m tfprof`: the `tfprof` command, and `run`."""

import os
import signal
import sys

from tfprof import _library, _run


def main(arguments: list[str]) -> int:
    if arguments[:1] == ["run"]:
        return _run.run(arguments[1:])
    # Python's own handlers would hold back Ctrl-C and a broken pipe until Go returns.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return int(_library.call("main", *map(os.fsencode, arguments)).number)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
