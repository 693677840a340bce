import pytest

pytest.register_assert_rewrite("harness")

from harness import BINARY, Lab  # noqa: E402 (the line above must come first)

LAB = pytest.StashKey[Lab]()


@pytest.fixture
def lab(request, tmp_path):
    assert BINARY.exists(), f"{BINARY} is not there; run `make` first"
    request.node.stash[LAB] = lab = Lab(tmp_path)
    yield lab
    lab.close()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """Shows each process's log with a failure."""
    report = (yield).get_result()
    if report.failed and LAB in item.stash:
        report.sections.extend(item.stash[LAB].logs().items())
