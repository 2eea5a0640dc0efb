"""layer.py VENV CHECKOUT WORKTREE

Creates a venv that can import, but never changes, the packages of the Python that runs this script.
"""

import glob
import os
import shlex
import shutil
import site
import sys
import sysconfig
import venv


def main(target, checkout, worktree):
    venv.EnvBuilder(symlinks=True).create(target)
    write(os.path.join(target, ".gitignore"), b"*\n")
    theirs = [path for path in sys.path if path in site.getsitepackages() + [site.getusersitepackages()]]
    modules = os.path.join(os.path.dirname(os.path.abspath(__file__)), "site")
    packages = glob.glob(os.path.join(glob.escape(target), "lib", "*", "site-packages"))[0]
    # This must load first, since another .pth file here may import one of the operator's packages.
    line = "import sys; sys.path += [each for each in %a if each not in sys.path]\n" % theirs
    write(os.path.join(packages, "00_nexus_worktree.pth"), line.encode())
    # sitecustomize is not enough, since a command may set its own PYTHONPATH or run `python -I`.
    line = "import nexus_worktree; nexus_worktree.borrow(%a, %a, %a)\n" % (theirs, checkout, worktree)
    line += "import os; 'NEXUS_TESTS' in os.environ and __import__('nexus_tests')\n"
    write(os.path.join(packages, "zz_nexus_worktree.pth"), line.encode())
    for name in ("nexus_worktree.py", "nexus_tests.py"):
        shutil.copyfile(os.path.join(modules, name), os.path.join(packages, name))
    lend_programs(os.path.join(target, "bin"))
    # Copy data that is looked up under the prefix, such as Jupyter's kernels. An install may write there.
    for name in ("share", "etc") if is_venv() else ():
        if os.path.isdir(os.path.join(sys.prefix, name)):
            shutil.copytree(os.path.join(sys.prefix, name), os.path.join(target, name), symlinks=True)


def is_venv():
    return sys.prefix != sys.base_prefix


def lend_programs(own):
    """Copies each script with a new header, so that it runs the new venv's Python."""
    folders = [sysconfig.get_path("scripts"), os.path.dirname(sys.executable)]
    if site.ENABLE_USER_SITE:
        folders.insert(0, os.path.join(site.getuserbase(), "bin"))
    header = b"#!/bin/sh\n'''exec' %s \"$0\" \"$@\"\n' '''\n" % os.fsencode(shlex.quote(os.path.join(own, "python")))
    for folder in filter(os.path.isdir, folders):
        for name in os.listdir(folder):
            source, copy = os.path.join(folder, name), os.path.join(own, name)
            if os.path.lexists(copy) or not os.path.isfile(source) or not os.access(source, os.R_OK | os.X_OK):
                continue
            body = script_body(source)
            if body is not None:
                write(copy, header + body)
                os.chmod(copy, 0o755)
            elif is_venv():
                os.symlink(source, copy)


def script_body(path):
    """A script's text after the header that starts this Python. None for any other program."""
    with open(path, "rb") as file:
        line = file.readline(4096)
        if line == b"#!/bin/sh\n":
            # pip and uv write this header when the path is long or has a space.
            line = file.readline(4096)
            if not line.startswith(b"'''exec' ") or not file.readline(4096).startswith(b"' '''"):
                return None
        elif not line.startswith(b"#!"):
            return None
        folders = {os.path.dirname(sys.executable), os.path.realpath(os.path.dirname(sys.executable))}
        is_ours = b"/python" in line if is_venv() else any(os.fsencode(each) + b"/python" in line for each in folders)
        return file.read() if is_ours else None


def write(path, content):
    with open(path, "wb") as file:
        file.write(content)


main(*sys.argv[1:])
