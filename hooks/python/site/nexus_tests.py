"""Records the result of each test that unittest or pytest runs in a check.

src/supervisor/proof/recorder/record.ts defines the format. The mark PYTEST_DONT_REWRITE stops pytest from warning that
this module was imported before it started.
"""

import os
import sys

_FOLDER = "NEXUS_TESTS"


class _Session:
    """One run of a test runner. Runners that its tests start are not recorded, since they are not part of the suite."""

    def __init__(self, runner):
        import json

        folder = os.environ.pop(_FOLDER)
        self.runner, self.encode, self.selected = runner, json.dumps, None
        # The file stays open, since a test may replace `open` or change the working folder.
        self.output = os.open(os.path.join(folder, "%d.jsonl" % os.getpid()), os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self.write_bytes = os.write
        selection = os.path.join(folder, "selection.json")
        if os.path.exists(selection):
            with open(selection, encoding="utf-8") as file:
                self.selected = {(test["file"], *test["name"]) for test in json.load(file) if test["runner"] == runner}
            # With no tests to run, the runner would fail, and stop a check that goes on to another runner.
            if not self.selected:
                os._exit(0)

    def wants(self, test):
        return self.selected is None or (test["file"], *test["name"]) in self.selected

    def write(self, test, status, asserted=False):
        line = self.encode(dict(test, runner=self.runner, status=status, asserted=asserted))
        self.write_bytes(self.output, line.encode() + b"\n")


class _ImportWatcher:
    """Attaches to a runner when a program imports it, so that other programs start no slower."""

    @staticmethod
    def find_spec(name, path=None, target=None):
        if _FOLDER in os.environ and name == "_pytest":
            os.environ["PYTEST_PLUGINS"] = ",".join([__name__] + _other_plugins())
        elif _FOLDER in os.environ and name == "unittest.runner":
            _record_unittest()


def _other_plugins():
    return [name for name in os.environ.get("PYTEST_PLUGINS", "").split(",") if name and name != __name__]


def _record_unittest():
    from unittest import result, suite

    start, run, sessions = os.getcwd(), suite.TestSuite.run, {}

    def describe(test):
        """Returns None for a suite, and for the placeholders that stand for an import error or a failed setUpClass."""
        example = getattr(test, "_dt_test", None)
        if example:
            return {"file": os.path.join(start, example.filename or ""), "name": [example.name], "isDoctest": True}
        kind = type(test)
        if not hasattr(test, "_testMethodName") or kind.__module__.startswith("unittest."):
            return None
        file = getattr(sys.modules.get(kind.__module__), "__file__", None)
        name = [kind.__name__, test._testMethodName]
        return {"file": os.path.normpath(os.path.join(start, file)) if file else "", "name": name}

    def run_selected(self, outcome, *args, **options):
        if _FOLDER in os.environ and isinstance(outcome, result.TestResult):
            sessions[id(outcome)] = _Session("unittest"), outcome
        session, _ = sessions.get(id(outcome), (None, None))
        if session and session.selected is not None:
            self._tests = [test for test in self._tests if not describe(test) or session.wants(describe(test))]
        return run(self, outcome, *args, **options)

    def record(method, status):
        original = getattr(result.TestResult, method)

        def recording(self, test, *args):
            session, _ = sessions.get(id(self), (None, None))
            error = args[-1] if status == "failed" and args else None
            if session and describe(test) and (error or method != "addSubTest"):
                session.write(describe(test), status, bool(error) and issubclass(error[0], AssertionError))
            return original(self, test, *args)

        setattr(result.TestResult, method, recording)

    suite.TestSuite.run = run_selected
    record("addSuccess", "passed")
    for name in ("addFailure", "addError", "addSubTest", "addUnexpectedSuccess"):
        record(name, "failed")
    for name in ("addSkip", "addExpectedFailure"):
        record(name, "skipped")


def pytest_configure(config):
    os.environ["PYTEST_PLUGINS"] = ",".join(_other_plugins())
    if not os.environ["PYTEST_PLUGINS"]:
        del os.environ["PYTEST_PLUGINS"]
    if _FOLDER in os.environ:
        config.pluginmanager.register(_PytestRecorder(config))


class _PytestRecorder:
    def __init__(self, config):
        self.session, self.root, self.outcomes = _Session("pytest"), str(config.rootdir), {}
        if self.session.selected is not None:
            config.option.continue_on_collection_errors, config.option.maxfail = True, 0
            config.args = sorted({test[0] for test in self.session.selected if os.path.exists(test[0])}) or config.args

    def describe(self, node):
        path, _, rest = node.nodeid.partition("::")
        name, bracket, parameters = rest.partition("[")
        test = {"file": os.path.normpath(os.path.join(self.root, path)), "name": name.split("::") if name else []}
        is_doctest = name and node.location[2].startswith("[doctest]")
        return dict(test, variant=bracket + parameters, isDoctest=bool(is_doctest))

    def pytest_collection_modifyitems(self, items):
        items[:] = [item for item in items if self.session.wants(self.describe(item))]

    def pytest_collectreport(self, report):
        if report.failed:
            file = os.path.normpath(os.path.join(self.root, report.nodeid.partition("::")[0]))
            self.session.write({"file": file, "name": []}, "failed")

    def pytest_runtest_logreport(self, report):
        """A test gets a report for its setup, its call, each subtest and its teardown. The worst one counts."""
        if report.failed:
            message = getattr(getattr(report.longrepr, "reprcrash", None), "message", "")
            self.outcomes[report.nodeid] = "failed", message.startswith(("assert", "AssertionError", "Failed"))
        elif report.when == "call" or report.skipped:
            if self.outcomes.get(report.nodeid, ("skipped",))[0] == "skipped":
                self.outcomes[report.nodeid] = ("skipped" if report.skipped else "passed",)
        if report.when == "teardown" and report.nodeid in self.outcomes:
            self.session.write(self.describe(report), *self.outcomes.pop(report.nodeid))


sys.meta_path.insert(0, _ImportWatcher)
