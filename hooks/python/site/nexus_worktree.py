"""Makes Python import from a worktree whatever was installed from the operator's checkout."""

import os
import site
import sys
from importlib.machinery import PathFinder

_turned = set()


def borrow(folders, checkout, worktree):
    """Adds the operator's packages after the venv's own."""
    # Python reads a venv's .pth files twice.
    if checkout in _turned:
        return
    sys.path[:] = [folder for folder in sys.path if folder not in folders]
    for folder in folders:
        site.addsitedir(folder)
    turn(checkout, worktree)


def turn(checkout, worktree):
    if checkout in _turned:
        return
    _turned.add(checkout)
    finder = WorktreeFinder(checkout, worktree)
    for folder in sys.path:
        finder.note_installs(folder)
    sys.path[:] = map(finder.move, sys.path)
    for name, module in list(sys.modules.items()):
        fields = getattr(module, "__dict__", {})
        # setuptools stores an editable install's paths in a module, and a legacy namespace's in its __path__.
        if name.startswith("__editable__"):
            for key, path in fields.get("MAPPING", {}).items():
                fields["MAPPING"][key] = finder.move(path)
            for paths in fields.get("NAMESPACES", {}).values():
                paths[:] = map(finder.move, paths)
        elif isinstance(fields.get("__path__"), list):
            fields["__path__"][:] = map(finder.move, fields["__path__"])
    finder.others = [other for other in sys.meta_path if is_editable_finder(other)]
    sys.meta_path.insert(0, finder)


def is_editable_finder(finder):
    return not getattr(finder, "__module__", "").startswith(("_frozen_importlib", "_distutils_hack", "_virtualenv"))


def is_layer(folder):
    return os.path.exists(os.path.join(folder, "zz_nexus_worktree.pth"))


def is_within(path, folder):
    return path == folder or path.startswith(folder + os.sep)


class WorktreeFinder:
    """Finds the modules that no entry of sys.path leads to: copies, links and those of other build back ends."""

    def __init__(self, checkout, worktree):
        self.checkout, self.worktree = checkout, worktree
        self.others = []
        # For each top-level name, the folders of the worktree that may hold it.
        self.places = {}
        self.egg_infos = []

    def move(self, path):
        """Maps a path in the checkout to the worktree, unless it is in a venv."""
        if not os.path.isabs(path):
            return path
        real = os.path.realpath(path)
        if not is_within(real, self.checkout) or is_within(real, self.worktree):
            return path
        folder = real
        while folder != self.checkout:
            if any(os.path.exists(os.path.join(folder, name)) for name in ("pyvenv.cfg", "conda-meta")):
                return path
            folder = os.path.dirname(folder)
        if "site-packages" in real[len(self.checkout) :] or is_within(real, os.path.realpath(sys.base_prefix)):
            return path
        return self.worktree + real[len(self.checkout) :]

    def note_installs(self, folder):
        is_source = self.move(folder) != folder
        if not (is_source or folder.endswith("-packages")) or not os.access(folder + os.sep, os.R_OK):
            return
        for entry in os.scandir(folder):
            name = entry.name.partition(".")[0]
            if is_source and entry.name.endswith(".egg-info"):
                self.egg_infos.append(entry.path)
            elif is_source and os.path.basename(folder).startswith("__editable__"):
                # setuptools' strict mode: a tree of links in build/.
                self.note_project([name], os.path.dirname(os.path.dirname(folder)))
            elif entry.name.endswith(".dist-info"):
                self.note_copy(entry.path)
            elif not is_source and entry.is_symlink() and self.move(entry.path) != entry.path:
                self.places.setdefault(name, [os.path.dirname(self.move(entry.path))])

    def note_copy(self, info):
        """Redirects a package that `pip install .` copied, since edits would not reach the copy."""
        origin, record = os.path.join(info, "direct_url.json"), os.path.join(info, "RECORD")
        if not os.path.exists(origin) or not os.path.exists(record):
            return
        with open(origin, encoding="utf-8") as file:
            text = file.read().replace(": ", ":")
        if '"dir_info"' not in text or '"editable":true' in text or '"file://' not in text:
            return
        from urllib.parse import unquote

        project = unquote(text.split('"file://')[1].split('"')[0])
        if self.move(project) != project:
            with open(record, encoding="utf-8") as file:
                paths = [line.split(",")[0] for line in file]
            self.note_project({path.split("/")[0].partition(".")[0] for path in paths if path.endswith(".py")}, project)

    def note_project(self, names, project):
        for name in names:
            folders = [os.path.join(self.move(project), folder) for folder in ("src", "lib", "python", "")]
            self.places.setdefault(name, []).extend(folders)

    def find_spec(self, name, path=None, target=None):
        if name in self.places:
            # Prefer a package that `setup` installed for this worktree.
            own = [each for each in sys.path if is_within(each, self.worktree) or is_layer(each)]
            return self.find_in(name, own + self.places[name])
        for other in self.others:
            spec = other.find_spec(name, path, target) if hasattr(other, "find_spec") else None
            if spec and spec.origin and self.move(spec.origin) != spec.origin:
                folder = os.path.dirname(self.move(spec.origin))
                return self.find_in(name, [os.path.dirname(folder) if spec.submodule_search_locations else folder])
        return None

    def find_in(self, name, folders):
        spec = PathFinder.find_spec(name, folders)
        if spec:
            return spec
        raise ImportError(
            "%s was installed from %s, and this worktree does not have it in %s. "
            "Give the project a `setup` that installs it, so that the worktree's own code is run."
            % (name, self.checkout, " or ".join(folders)),
            name=name,
        )

    def find_distributions(self, context=None):
        """`setup.py develop` keeps the version and the entry points in an ignored folder, which a worktree lacks."""
        if context is not None and context.path is not sys.path:
            return
        wanted = (getattr(context, "name", None) or "").lower().replace("-", "_").replace(".", "_")
        for path in self.egg_infos:
            name = os.path.basename(path)[: -len(".egg-info")].lower().replace(".", "_")
            if wanted in ("", name) and not os.path.exists(self.move(path)):
                from importlib.metadata import Distribution

                yield Distribution.at(path)
