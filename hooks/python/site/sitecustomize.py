"""Python imports this at start-up, through PYTHONPATH, whichever venv or conda environment a command picks."""

import os
import sys


def _start():
    import importlib.machinery
    import importlib.util

    import nexus_worktree

    if os.path.exists(os.environ.get("NEXUS_PYTHON", "")):
        with open(os.environ["NEXUS_PYTHON"], "rb") as file:
            checkout, worktree, theirs, venv = os.fsdecode(file.read()).split("\0")
        nexus_worktree.turn(checkout, worktree)
        # The operator's pip, run by its full path or after `activate`, is told to install into the worktree's venv.
        if venv and _is_pip() and os.path.realpath(os.path.dirname(sys.executable)) == os.path.dirname(theirs):
            os.environ.setdefault("PIP_PYTHON", os.path.join(venv, "bin", "python"))
    if "NEXUS_TESTS" in os.environ:
        importlib.import_module("nexus_tests")
    # This module hides any other of its name, such as Debian's or Homebrew's.
    here = os.path.dirname(os.path.abspath(__file__))
    spec = importlib.machinery.PathFinder.find_spec(__name__, [path for path in sys.path if path != here])
    if spec and spec.loader:
        sys.modules[__name__] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


def _is_pip():
    words = getattr(sys, "orig_argv", [""] + getattr(sys, "argv", []))[1:]
    program = next((word for word in words if not word.startswith("-")), "")
    return os.path.basename(program).rstrip("0123456789.") == "pip"


if sys.version_info >= (3, 6):
    _start()
