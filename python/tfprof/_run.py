"""`python -m tfprof run`: runs an unchanged program with tfprof installed."""

import os
import runpy
import sys
from types import ModuleType

from tfprof._install import install

USAGE = "usage: python -m tfprof run (SCRIPT | -m MODULE) [ARGUMENT...]"


def run(arguments: list[str]) -> int:
    """Returns the exit status, unless the program exits or raises."""
    match arguments:
        case ["-h" | "--help"]:
            print(USAGE)
        case ["-m", module, *_]:
            install()
            sys.argv = arguments[1:]
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        case [script, *_] if not script.startswith("-"):
            if not os.path.isfile(script):
                print(f"tfprof: there is no script {script!r}\n{USAGE}", file=sys.stderr)
                return 2
            install()
            sys.argv = arguments
            _run_script(os.path.abspath(script))
        case _:
            print(USAGE, file=sys.stderr)
            return 2
    return 0


def _run_script(path: str) -> None:
    """As `python SCRIPT`. runpy.run_path would change argv[0], and drop __main__ at the end."""
    if not sys.flags.isolated and not getattr(sys.flags, "safe_path", False):
        sys.path[0] = os.path.dirname(os.path.realpath(path))
    with open(path, "rb") as file:
        code = compile(file.read(), path, "exec")
    module = sys.modules["__main__"] = ModuleType("__main__")
    module.__file__ = path
    exec(code, vars(module))
