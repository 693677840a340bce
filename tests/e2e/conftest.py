import pytest

pytest.register_assert_rewrite("harness")

import postgres as postgresql  # noqa: E402
from harness import BINARY, Lab  # noqa: E402 (the line above must come first)

LAB = pytest.StashKey[Lab]()


@pytest.fixture
def lab(request, tmp_path):
    assert BINARY.exists(), f"{BINARY} is not there; run `make` first"
    request.node.stash[LAB] = lab = Lab(tmp_path)
    yield lab
    lab.close()


@pytest.fixture(scope="session")
def postgres():
    """The server that tests share, and so must not harm."""
    with postgresql.running() as server:
        yield server


@pytest.fixture
def database(postgres):
    database = postgres.database()
    yield database
    database.drop()


@pytest.fixture
def own_postgres():
    with postgresql.running() as server:
        yield server


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """Shows each process's log with a failure."""
    report = (yield).get_result()
    if report.failed and LAB in item.stash:
        report.sections.extend(item.stash[LAB].logs().items())
