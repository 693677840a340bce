"""The three kinds of source behind one face, so that a test can be put to each.

`settings` is the section, `send` returns once the broker has the bodies, and `unsettled` is how
many the broker would still deliver once no server is reading. Inside `losing_settlements`, whatever
a server acknowledges, commits or marks never arrives.
"""

from contextlib import closing, contextmanager

import pytest
from confluent_kafka import KafkaError
from psycopg2.extras import execute_values

from brokers import Cable, encode
from harness import config, wait_until

# For a source whose timeout a test waits for. Load alone could trip it, and messages come again.
BRIEF = {"timeout_ms": 4000}
# For Kafka, where no member is to be dropped from its group. It is the others' default.
AMPLE = {"timeout_ms": 30000}


class Queue:
    def __init__(self, lab, rabbitmq):
        self.broker, self.name = rabbitmq, rabbitmq.queue()
        self.cable = lab.keep(Cable(rabbitmq.port))
        self.settings = {"type": "amqp", "url": rabbitmq.url_at(self.cable.port),
                         "queue": self.name}

    def send(self, bodies):
        self.broker.publish(self.name, bodies)

    def unsettled(self):
        wait_until(lambda: self.broker.inspect(self.name).consumer_count == 0, "consumers to leave")
        return self.broker.inspect(self.name).message_count

    def has_settled_all(self):
        """The broker does not tell, but a server that asks again has sent its acknowledgements."""
        asked = self.cable.requests
        return wait_until(lambda: self.cable.requests > asked + 1)

    @contextmanager
    def losing_settlements(self, bodies):
        self.cable.loses_requests = True
        self.send(bodies)
        yield
        assert self.unsettled() == len(bodies)
        self.cable.loses_requests = False


class Topic:
    def __init__(self, lab, kafka, partitions=1):
        self.broker, self.name, self.sent = kafka, kafka.topic(partitions), 0
        # The mock forms a group in 3 s, and again in a second less than its members' timeout.
        self.settings = {"type": "kafka", "brokers": kafka.brokers, "topic": self.name, **BRIEF}

    def send(self, bodies):
        self.broker.produce(self.name, bodies)
        self.sent += len(bodies)

    def unsettled(self):
        return self.sent - self.broker.committed(self.name)

    def has_settled_all(self):
        return self.unsettled() == 0

    @contextmanager
    def losing_settlements(self, bodies):
        self.broker.fail(self.broker.OFFSET_COMMIT, *[KafkaError.OFFSET_METADATA_TOO_LARGE] * 5000)
        self.send(bodies)
        yield
        assert self.unsettled() == len(bodies)
        self.broker.heal(self.broker.OFFSET_COMMIT)


class Outbox:
    def __init__(self, lab, database):
        self.database = database
        self.settings = {"type": "outbox", "url": database.url, "poll_ms": 20}
        database.sql(lab.run("outbox-schema").stdout)

    def send(self, bodies):
        with closing(self.database.connect()) as connection, connection:
            execute_values(connection.cursor(), "INSERT INTO kvit_outbox (command) VALUES %s",
                           [(encode(body).decode(),) for body in bodies], page_size=1000)

    def unsettled(self):
        return self.database.value("SELECT count(*) FROM kvit_outbox WHERE collected_at IS NULL")

    def has_settled_all(self):
        return self.unsettled() == 0

    @contextmanager
    def losing_settlements(self, bodies):
        self.database.sql("CREATE FUNCTION lose() RETURNS trigger LANGUAGE plpgsql"
                          " AS 'BEGIN RETURN NULL; END'")
        self.database.sql("CREATE TRIGGER lose BEFORE UPDATE ON kvit_outbox"
                          " FOR EACH ROW EXECUTE FUNCTION lose()")
        self.send(bodies)
        yield
        assert self.unsettled() == len(bodies)
        self.database.sql("DROP TRIGGER lose ON kvit_outbox")


# The store cannot tell the ways apart, so only the quickest is tried on both kinds of store.
@pytest.fixture(params=[
    pytest.param((Queue, "rabbitmq"), id="amqp",
                 marks=[pytest.mark.xdist_group("rabbitmq"), pytest.mark.own_store]),
    pytest.param((Topic, "kafka"), id="kafka", marks=pytest.mark.own_store),
    pytest.param((Outbox, "database"), id="outbox")])
def way(request, lab):
    kind, broker = request.param
    return kind(lab, request.getfixturevalue(broker))


def with_sources(*ways, racks=(), source=None, **options):
    """config(), and a source of the account "shop" for each way, named after its type."""
    return config(*racks, **options) | {
        f'source "{way.settings["type"]}"': {"account": "shop", **way.settings, **(source or {})}
        for way in ways}


def sources(server):
    return server.operator.get("/v1/sources").ok()["items"]


def wait_for_source(server, **expected):
    """Returns the server's one source, once it has these members."""
    seen = []

    def has_them():
        seen[:] = sources(server)
        return seen and expected.items() <= seen[0].items()

    try:
        wait_until(has_them, f"a source with {expected}")
    except AssertionError as error:
        raise AssertionError(f"{error}; it is {seen}") from None
    return seen[0]
