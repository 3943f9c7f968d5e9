"""Fixtures that all test folders share, and the suite's closing line."""

import contextlib

import pytest

from support import BACKEND, Daemon


@pytest.fixture(scope="session")
def shared_daemon():
    """A function that gives the session's daemon of a rank count. Tests leave it running and remove their names."""
    daemons = {}
    with contextlib.ExitStack() as stack:

        def get(ranks, backend=BACKEND):
            key = ranks, backend
            if key in daemons and daemons[key].process.poll() is not None:
                dead = daemons.pop(key)
                pytest.fail(f"the shared daemon died\n{dead.log()[-8000:]}")
            if key not in daemons:
                daemons[key] = stack.enter_context(Daemon(ranks, backend=backend))
            return daemons[key]

        yield get


@pytest.fixture
def daemon(shared_daemon):
    """The shared daemon of one rank."""
    return shared_daemon(1)


@pytest.fixture(params=[1, 3], ids=lambda ranks: f"{ranks}ranks")
def any_daemon(request, shared_daemon):
    """The shared daemon of one rank, and then that of three."""
    return shared_daemon(request.param)


@pytest.fixture
def saved(tmp_path):
    """A function that saves text or bytes to a file of the test's own, and gives its path."""

    def save(content, name="a.mtx"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("slow_on_3_ranks") and "3ranks" in item.name:
            item.add_marker(pytest.mark.slow)


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is not None:
        passed, failed, errors = (len(reporter.stats.get(kind, [])) for kind in ("passed", "failed", "error"))
        reporter.write_line(f"{passed} passed, {failed + errors} failed")
