"""A pytest plugin for .ci/run, which runs the tests first without the extras and then with them.

No extra changes what a test in these folders does, so one that has passed there is left out of the second run.
"""

FOLDERS = ("tests/encoder/", "tests/export/", "tests/hf/", "tests/training/")
EXCEPT = ("tests/hf/test_other_environments.py",)  # it takes more interpreters when it is given them
KEY = "run_once/passed"


def pytest_collection_modifyitems(config, items):
    passed = set(config.cache.get(KEY, []))
    config.hook.pytest_deselected(items=[item for item in items if item.nodeid in passed])
    items[:] = [item for item in items if item.nodeid not in passed]


def pytest_terminal_summary(terminalreporter, config):
    passed = [report.nodeid for report in terminalreporter.stats.get("passed", [])]
    if not hasattr(config, "workerinput"):  # A worker of xdist has seen only its own share.
        config.cache.set(KEY, [name for name in passed if name.startswith(FOLDERS) and not name.startswith(EXCEPT)])
