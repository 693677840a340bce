from contextlib import closing

import pytest

pytest.register_assert_rewrite("harness", "receiver")

import brokers  # noqa: E402
import postgres as postgresql  # noqa: E402
from harness import BINARY, Lab  # noqa: E402 (the line above must come first)
from receiver import receiver, receivers  # noqa: E402, F401 (fixtures)
from ways import way  # noqa: E402, F401 (a fixture)

LAB = pytest.StashKey[Lab]()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    # RabbitMQ is slow to start, so its tests all go to one worker.
    for item in items:
        if "rabbitmq" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("rabbitmq"))
    # A run on PostgreSQL leaves out the tests to which it makes no difference.
    if config.getoption("store") == "postgresql":
        items[:] = [item for item in items
                    if "lab" in item.fixturenames and not item.get_closest_marker("own_store")
                    and "server" in item.path.read_text()]


@pytest.fixture
def lab(request, tmp_path):
    assert BINARY.exists(), f"{BINARY} is not there; run `make` first"
    on_postgres = request.config.getoption("store") == "postgresql"
    lab = Lab(tmp_path, request.getfixturevalue("postgres") if on_postgres else None)
    request.node.stash[LAB] = lab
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
    database.close()


@pytest.fixture
def own_postgres():
    with postgresql.running() as server:
        yield server


@pytest.fixture(scope="session")
def rabbitmq_of_the_run():
    with closing(brokers.RabbitMQ()) as broker:
        yield broker


@pytest.fixture
def rabbitmq(rabbitmq_of_the_run):
    return rabbitmq_of_the_run if rabbitmq_of_the_run.child else rabbitmq_of_the_run.start()


@pytest.fixture
def kafka():
    with closing(brokers.Kafka()) as cluster:
        yield cluster


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """Shows each process's log with a failure."""
    report = (yield).get_result()
    if report.failed and LAB in item.stash:
        report.sections.extend(item.stash[LAB].logs().items())
