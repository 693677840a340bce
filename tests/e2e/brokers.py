"""Message brokers on loopback: a real RabbitMQ, and librdkafka's mock of a Kafka cluster.

    def test_a_queue(rabbitmq):
        queue = rabbitmq.queue(exchange=rabbitmq.name())   # durable, and bound with "#"
        rabbitmq.publish(queue, [command("order-1")])
        [message] = rabbitmq.take(queue)

    def test_a_topic(kafka):
        topic = kafka.topic(partitions=2)
        kafka.produce(topic, [command("order-1")])
        [record] = kafka.read(topic)

A run has one RabbitMQ, and the tests that use it take turns, so a test may kill and restart it.
"""

import ctypes
import itertools
import json
import os
import select
import signal
import socket
import ssl
import struct
import subprocess
import tempfile
import threading
from collections import namedtuple
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import confluent_kafka
import pika

from harness import DEADLINE_S, HOST, Lab, wait_until

USER, PASSWORD = "kvit", "broker-password-for-tests"

RABBITMQ = Path("/usr/lib/rabbitmq/bin/rabbitmq-server")
ERLANG_FLAGS = ("-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}"
                " +sbwt none +sbwtdcpu none +sbwtdio none")
ONE_CORE = " +S 1:1 +SDcpu 1:1"

PERSISTENT = pika.BasicProperties(delivery_mode=2)
Message = namedtuple("Message", "body routing_key properties")


def encode(body):
    return body if isinstance(body, bytes) else json.dumps(body, ensure_ascii=False).encode()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def issue_certificates(folder):
    """An authority, and under it a certificate for HOST that serves either end."""
    def issue(name, *options):
        subprocess.run(
            ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
             "-nodes", "-days", "2", "-subj", f"/CN={name}", "-out", f"{name}.pem",
             "-keyout", f"{name}.key", *options], cwd=folder, check=True, capture_output=True)

    issue("authority")
    issue("peer", "-CA", "authority.pem", "-CAkey", "authority.key",
          "-addext", f"subjectAltName=IP:{HOST}", "-addext", "basicConstraints=CA:FALSE")
    return {"ca_file": folder / "authority.pem", "certificate_file": folder / "peer.pem",
            "key_file": folder / "peer.key"}


class RabbitMQ:
    """`tls_url` asks for a client's certificate; `tls` holds kvit's settings for it."""

    def __init__(self, all_cores=False):
        assert RABBITMQ.exists(), "RabbitMQ is not installed; `./run e2e` installs it"
        self._cleanup = ExitStack()
        self.folder = Path(self._cleanup.enter_context(
            tempfile.TemporaryDirectory(prefix="kvit-rabbitmq-")))
        lab = self._cleanup.enter_context(closing(Lab(self.folder)))
        self.port, self.tls_port, self._epmd_port, self._node_port = (lab.port() for _ in range(4))
        self.url = self.url_at(self.port)
        self.tls_url = self.url_at(self.tls_port, "amqps")
        self.tls = issue_certificates(self.folder)
        self.child = None
        self._erlang_flags = ERLANG_FLAGS + ("" if all_cores else ONE_CORE)
        self._numbers = itertools.count(1)
        self._write_settings()
        epmd = self._spawn("epmd")
        self._cleanup.callback(self._end, epmd)
        self._cleanup.callback(lambda: self.child and self.kill())

    def close(self):
        self._cleanup.close()

    def url_at(self, port, scheme="amqp"):
        return f"{scheme}://{USER}:{PASSWORD}@{HOST}:{port}"

    def start(self):
        def is_ready():
            assert self.child.poll() is None, (self.folder / "output").read_text()
            return is_listening(self.port) and is_listening(self.tls_port)

        wait_until(lambda: is_listening(self._epmd_port), "epmd to start")
        self.child = self._spawn(RABBITMQ)
        wait_until(is_ready, "RabbitMQ to start", 3 * DEADLINE_S)
        return self

    def kill(self):
        child, self.child = self.child, None
        self._end(child)

    def name(self):
        """For a queue or an exchange that no other test has."""
        return f"test-{next(self._numbers)}"

    @contextmanager
    def channel(self):
        with closing(pika.BlockingConnection(pika.URLParameters(self.url))) as connection:
            yield connection.channel()

    def queue(self, exchange=None, key="#", **arguments):
        """A new durable queue. An `exchange` is declared as kvit would, and bound to it."""
        name = self.name()
        with self.channel() as channel:
            channel.queue_declare(name, durable=True, arguments=arguments)
            if exchange is not None:
                channel.exchange_declare(exchange, "topic", durable=True)
                channel.queue_bind(name, exchange, key)
        return name

    def publish(self, queue, bodies):
        """Bytes, or anything to send as JSON. Returns once the broker has them all on disk."""
        with self.channel() as channel:
            channel.tx_select()
            for body in bodies:
                channel.basic_publish("", queue, encode(body), PERSISTENT)
            channel.tx_commit()

    def inspect(self, queue):
        """`message_count`, less those that are delivered and unacknowledged; `consumer_count`."""
        with self.channel() as channel:
            return channel.queue_declare(queue, passive=True).method

    def take(self, queue):
        """Removes and returns the messages that are ready now."""
        with self.channel() as channel:
            count = channel.queue_declare(queue, passive=True).method.message_count
            deliveries = channel.consume(queue, inactivity_timeout=DEADLINE_S)
            taken = list(itertools.islice(deliveries, count))
            if taken:
                channel.basic_ack(taken[-1][0].delivery_tag, multiple=True)
        return [Message(body, method.routing_key, properties) for method, properties, body in taken]

    def _write_settings(self):
        (self.folder / "plugins").write_text("[].\n")
        (self.folder / "rabbitmq.conf").write_text(
            f"listeners.tcp.1 = {HOST}:{self.port}\n"
            f"listeners.ssl.1 = {HOST}:{self.tls_port}\n"
            f"ssl_options.cacertfile = {self.tls['ca_file']}\n"
            f"ssl_options.certfile = {self.tls['certificate_file']}\n"
            f"ssl_options.keyfile = {self.tls['key_file']}\n"
            "ssl_options.verify = verify_peer\n"
            "ssl_options.fail_if_no_peer_cert = true\n"
            f"default_user = {USER}\n"
            f"default_pass = {PASSWORD}\n")

    def _spawn(self, program):
        own = {"CONFIG_FILE": "rabbitmq.conf", "CONF_ENV_FILE": "none", "MNESIA_BASE": "data",
               "ADVANCED_CONFIG_FILE": "none.config", "LOG_BASE": "log",
               "ENABLED_PLUGINS_FILE": "plugins"}
        environment = {
            "PATH": "/usr/bin:/bin", "HOME": self.folder, "LANG": "C.UTF-8",
            "ERL_EPMD_ADDRESS": HOST, "ERL_EPMD_PORT": str(self._epmd_port),
            "RABBITMQ_NODENAME": "kvit@localhost", "RABBITMQ_DIST_PORT": str(self._node_port),
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": self._erlang_flags,
            "RUNNING_UNDER_SYSTEMD": "true",  # the script then becomes the broker
            **{f"RABBITMQ_{key}": self.folder / name for key, name in own.items()}}
        with (self.folder / "output").open("ab") as output:
            return subprocess.Popen([program], cwd=self.folder, env=environment,
                                    stdin=subprocess.DEVNULL, stdout=output, stderr=output)

    @staticmethod
    def _end(child):
        os.kill(child.pid, signal.SIGKILL)
        child.wait()


class Kafka:
    """Three brokers in this process. A partition keeps only its latest 5 MB."""

    PRODUCE, FETCH, OFFSET_COMMIT = 0, 1, 8  # requests, for fail()
    BROKERS = (1, 2, 3)

    def __init__(self):
        pointer, library = ctypes.c_void_p, ctypes.CDLL("librdkafka.so.1")
        for name in "conf_new", "new", "mock_cluster_new":
            getattr(library, f"rd_kafka_{name}").restype = pointer
        library.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
        settings = pointer(library.rd_kafka_conf_new())
        library.rd_kafka_conf_set_log_cb(settings, None)
        self._library = library
        self._owner = pointer(library.rd_kafka_new(0, settings, None, ctypes.c_size_t(0)))
        self._cluster = pointer(library.rd_kafka_mock_cluster_new(self._owner, len(self.BROKERS)))
        self.brokers = self._mock("cluster_bootstraps").decode()
        self._partitions = {}

    def close(self):
        self._mock("cluster_destroy")
        self._library.rd_kafka_destroy(self._owner)

    def topic(self, partitions=1):
        name = f"topic-{len(self._partitions) + 1}"
        assert self._mock("topic_create", name.encode(), partitions, len(self.BROKERS)) == 0
        self._partitions[name] = range(partitions)
        return name

    def stop(self):
        """Every broker drops its connections and takes no more. It keeps its data."""
        for broker in self.BROKERS:
            assert self._mock("broker_set_down", broker) == 0

    def start(self):
        for broker in self.BROKERS:
            assert self._mock("broker_set_up", broker) == 0

    def fail(self, request, *codes):
        """The next such requests get these KafkaError codes. _TRANSPORT cuts the connection."""
        self._mock("push_request_errors_array", request, ctypes.c_size_t(len(codes)),
                   (ctypes.c_int * len(codes))(*codes))

    def heal(self, request):
        self._mock("clear_request_errors", request)

    def hide(self, topic, code=confluent_kafka.KafkaError.UNKNOWN_TOPIC_OR_PART):
        """With 0 it is there again."""
        self._mock("topic_set_error", topic.encode(), code)

    def produce(self, topic, bodies, partition=None):
        """Bytes, None, or anything to send as JSON; to the partitions in turn, or to one."""
        reports = []
        producer = confluent_kafka.Producer(self._settings({"enable.idempotence": True}))
        turns = itertools.cycle(self._partitions[topic] if partition is None else [partition])
        for body in bodies:
            producer.produce(topic, None if body is None else encode(body), partition=next(turns),
                             on_delivery=lambda error, _: reports.append(error))
        assert producer.flush(DEADLINE_S) == 0 and not any(reports), reports

    def end_transaction(self, topic):
        """Appends to partition 0 the marker of a commit, which the mock itself never writes."""
        def text(value):
            return struct.pack(">h", len(value)) + value.encode()

        # Its numbers are zigzag-encoded. The key says "commit", and the value is six zeros.
        record = bytes([32, 0, 0, 0, 8, 0, 0, 0, 1, 12, 0, 0, 0, 0, 0, 0, 0])
        is_transactional, is_control = 0x10, 0x20
        batch = struct.pack(">ibIhiqqqhii", 0, 2, 0, is_transactional | is_control, 0, 0, 0, 1, 0,
                            -1, 1) + record
        request = (struct.pack(">hhi", self.PRODUCE, 3, 1) + text("test")
                   + struct.pack(">hhii", -1, 1, 1000, 1) + text(topic)
                   + struct.pack(">iiiqi", 1, 0, 12 + len(batch), 0, len(batch)) + batch)
        with self._consumer("reader") as consumer:
            cluster = consumer.list_topics(topic, DEADLINE_S)
        leader = cluster.brokers[cluster.topics[topic].partitions[0].leader]
        with socket.create_connection((HOST, leader.port), DEADLINE_S) as connection:
            connection.sendall(struct.pack(">i", len(request)) + request)
            assert connection.recv(1)

    def end_of(self, topic):
        """The offset that partition 0 will give its next record."""
        with self._consumer("reader") as consumer:
            return consumer.get_watermark_offsets(self._places(topic)[0], DEADLINE_S)[1]

    def read(self, topic):
        """Every record that is there now, each partition's in order."""
        records, left = [], len(self._partitions[topic])
        with self._consumer("reader") as consumer:
            consumer.assign(self._places(topic, confluent_kafka.OFFSET_BEGINNING))
            while left > 0:
                record = consumer.poll(DEADLINE_S)
                if record.error() is None:
                    records.append(record)
                else:
                    assert record.error().code() == record.error()._PARTITION_EOF, record.error()
                    consumer.pause([confluent_kafka.TopicPartition(topic, record.partition())])
                    left -= 1
        return records

    def committed(self, topic, group="kvit"):
        """How many of the topic's records the group is past."""
        with self._consumer(group) as consumer:
            return sum(max(place.offset, 0)
                       for place in consumer.committed(self._places(topic), DEADLINE_S))

    def _places(self, topic, *offset):
        return [confluent_kafka.TopicPartition(topic, n, *offset) for n in self._partitions[topic]]

    def _consumer(self, group):
        return closing(confluent_kafka.Consumer(self._settings(
            {"group.id": group, "enable.auto.commit": False, "enable.partition.eof": True,
             "fetch.wait.max.ms": 10})))

    def _settings(self, more):
        return {"bootstrap.servers": self.brokers, "log_level": 0, **more}

    def _mock(self, name, *arguments):
        return getattr(self._library, f"rd_kafka_mock_{name}")(self._cluster, *arguments)


class Cable:
    """Carries TCP from its `port` to another on loopback, and can lose what goes either way."""

    def __init__(self, far_port, tls=None):
        """With `tls`, a certificate and its key, its own end speaks TLS."""
        self.loses_requests = self.loses_replies = False
        self.requests = 0  # how many times it has carried something from a client
        self._far_port = far_port
        self._listener = socket.create_server((HOST, 0))
        if tls is not None:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            self._listener = context.wrap_socket(self._listener, server_side=True)
        self.port = self._listener.getsockname()[1]
        self._is_open = True
        self._thread = threading.Thread(target=self._carry)
        self._thread.start()

    def close(self):
        self._is_open = False
        self._thread.join()
        self._listener.close()

    def _carry(self):
        other_end, clients = {}, set()
        while self._is_open:
            for end in select.select([self._listener, *other_end], [], [], 0.05)[0]:
                if end is self._listener:
                    with suppress(OSError):  # a client may break off its handshake
                        near, far = end.accept()[0], socket.socket()
                        far.connect_ex((HOST, self._far_port))  # a refusal shows at the first read
                        other_end |= {near: far, far: near}
                        clients.add(near)
                elif end in other_end and not self._pass_on(end, other_end[end], end in clients):
                    other_end.pop(other_end.pop(end)).close()
        for end in other_end:
            end.close()

    def _pass_on(self, source, target, is_request):
        with suppress(OSError):
            if data := source.recv(1 << 16):
                if not (self.loses_requests if is_request else self.loses_replies):
                    target.sendall(data)
                    self.requests += is_request
                return True
        target.close()
        return False
