"""A pytest plugin for `.ci/run`: `--extras` runs only the tests that gain from the extra programs.

Those are the ones that the last plain run skipped, and the ones whose traffic with the fake GitHub
can be validated against GitHub's own description.
"""

KEY = "patchq/skipped"


def pytest_addoption(parser):
    parser.addoption("--extras", action="store_true", help="run only the tests that need extra programs")


def pytest_terminal_summary(terminalreporter, config):
    if hasattr(config, "cache") and not config.getoption("extras"):
        config.cache.set(KEY, [report.nodeid for report in terminalreporter.stats.get("skipped", ())])


def pytest_collection_modifyitems(config, items):
    if config.getoption("extras"):
        skipped = set(config.cache.get(KEY, ()))
        items[:] = [
            item
            for item in items
            if item.nodeid in skipped or "github" in item.fixturenames or "on_github" in item.name
        ]
