"""Too much of anything is refused or bounded, in little memory, while other clients are served."""

import contextlib
import http.client
import json
import re
import resource
import select
import socket
import socketserver
import ssl
import threading
from pathlib import Path

import pytest

from harness import (DEADLINE_S, HOST, INN, SHOP_TOKEN, Reply, command, config, is_built_with,
                     wait_until)
from ledger import all_receipts, slots

MIB = 2**20
ADDRESS_SPACE_MAX = 512 * MIB
GREEDY_TOKEN = "the-token-of-a-greedy-shop"
SINGLE, BATCH, ATOL = "/v1/receipts", "/v1/receipts/batch", "/possystem/v5/idle/sell"


class Door:
    """A server under the memory cap. The greedy account's pool, "idle", has no slots."""

    def __init__(self, lab, closing, **settings):
        self.closing = closing
        self.rack = lab.emulator(slots=1, delay_ms=0)
        self.server = lab.server(
            config(self.rack, **settings)
            | {'account "greedy"': {"token": GREEDY_TOKEN, "pools": ["idle"]},
               'pool "idle"': {"inn": INN}},
            environment={"ASAN_OPTIONS": "quarantine_size_mb=1"})
        # A sanitizer reserves terabytes of addresses.
        if not is_built_with("asan") and not is_built_with("tsan"):
            resource.prlimit(self.server.pid, resource.RLIMIT_AS, (ADDRESS_SPACE_MAX,) * 2)
        self.greedy = self.server.client(GREEDY_TOKEN)
        self.greedy.headers["Token"] = self.greedy.post(
            "/possystem/v5/getToken", {"login": "greedy", "pass": GREEDY_TOKEN}).ok()["token"]
        self.served = []

    def connect(self, sent=b""):
        connection = self.closing.enter_context(
            socket.create_connection((HOST, self.server.port), timeout=DEADLINE_S))
        connection.sendall(sent)
        return connection

    def head(self, path, *lines):
        own = [f"{name}: {value}" for name, value in self.greedy.headers.items()]
        return "\r\n".join([f"POST {path} HTTP/1.1", "Host: kvit", *own, *lines, "", ""]).encode()

    def serve_another(self):
        """A well-behaved shop gets a receipt formed."""
        self.served.append(f"order-{len(self.served)}")
        receipt = self.server.shop.post(SINGLE, command(self.served[-1])).ok()
        assert self.server.wait_for_state(receipt["id"])["state"] == "done"

    def assert_unharmed(self, peak_mib, stored=0):
        self.serve_another()
        assert self.rack.names() == sorted(self.served)
        assert len(all_receipts(self.server.operator)) == len(self.served) + stored
        status = Path(f"/proc/{self.server.pid}/status").read_text()
        peak_kb = int(re.search(r"VmHWM:\s+(\d+) kB", status)[1])
        assert peak_kb < peak_mib * 1024 or is_built_with("tsan")  # it shadows every byte


@pytest.fixture
def closing():
    """Closes a test's many sockets, and lets it have them."""
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (limits[1], limits[1]))
    with contextlib.ExitStack() as stack:
        yield stack
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


@pytest.fixture
def door(lab, closing):
    return Door(lab, closing)


def read_reply(connection):
    with http.client.HTTPResponse(connection) as response:
        response.begin()
        return Reply(response.status, response.headers, response.read())


def verdict(reply):
    """The status, and the code in either API."""
    return reply.status, reply.json.get("error", reply.json)["code"]


def readable(connections):
    """Those that the server has answered or closed."""
    poll = select.poll()
    for connection in connections:
        poll.register(connection, select.POLLIN)
    ready = {descriptor for descriptor, _ in poll.poll(0)}
    return [connection for connection in connections if connection.fileno() in ready]


# Bodies

@pytest.mark.parametrize("path", [SINGLE, BATCH, ATOL])
@pytest.mark.parametrize("framing, piece", [
    (f"Content-Length: {200 * MIB}", b" " * MIB),
    ("Transfer-Encoding: chunked", b"100000\r\n" + b" " * MIB + b"\r\n"),
], ids=["length", "chunked"])
def test_a_body_of_200_mb_is_refused_and_not_kept(door, path, framing, piece):
    connection = door.connect(door.head(path, framing))

    for sent in range(200):
        connection.sendall(piece)
        if sent in (4, 100):
            door.serve_another()

    assert verdict(read_reply(connection)) == (413, "too_large")
    door.assert_unharmed(peak_mib=64)


def test_a_client_that_asks_first_is_not_invited_to_send_200_mb(door):
    modest = door.connect(door.head(SINGLE, "Content-Length: 2", "Expect: 100-continue"))
    huge = door.connect(door.head(SINGLE, f"Content-Length: {200 * MIB}", "Expect: 100-continue"))

    assert modest.recv(12) == b"HTTP/1.1 100"
    assert huge.recv(12, socket.MSG_PEEK) == b"HTTP/1.1 413"
    assert verdict(read_reply(huge)) == (413, "too_large")
    door.assert_unharmed(peak_mib=64)


@pytest.mark.parametrize("nest", ["[" * 200_000, "[" * 200_000 + "]" * 200_000,
                                  '{"":' * 200_000 + "0" + "}" * 200_000],
                         ids=["unclosed", "arrays", "objects"])
def test_200_000_levels_of_nesting_are_refused(door, nest):
    inside = json.dumps(command("deep", pool="idle", timestamp="?")).replace('"?"', nest)

    for body in (nest, inside):
        assert verdict(door.greedy.post(SINGLE, body)) == (400, "malformed_json")
        assert verdict(door.greedy.post(BATCH, f"[{body}]")) == (400, "malformed_json")
        assert verdict(door.greedy.post(ATOL, body)) == (400, 40)
        assert verdict(door.server.anyone.post("/possystem/v5/getToken", body)) == (400, 40)
        door.serve_another()
    door.assert_unharmed(peak_mib=64)


@pytest.mark.parametrize("element, refusal", [("{}", (400, "malformed_json")),
                                              ("0", (422, "invalid"))], ids=["objects", "numbers"])
def test_millions_of_small_values_are_refused(door, element, refusal):
    def array(size):
        return "[" + ",".join([element] * ((size - 2) // (len(element) + 1))) + "]"
    millions, most = array(8 * MIB - 2), array(MIB - 2)

    assert verdict(door.greedy.post(SINGLE, millions)) == (413, "too_large")
    assert verdict(door.greedy.post(BATCH, millions)) == (413, "too_large")
    assert door.greedy.post(BATCH, f"[{millions}]").ok()["items"][0]["status"] == 413
    assert verdict(door.greedy.post(ATOL, millions)) == (400, 40)
    door.serve_another()

    # As many as a command has room for, and as many such commands as a batch has.
    assert verdict(door.greedy.post(SINGLE, most)) == refusal
    assert door.greedy.post(ATOL, most).status == 400
    batch = door.greedy.post(BATCH, "[" + ",".join([most] * 8) + "]").json
    assert {item["status"] for item in batch.get("items", [batch])} == {refusal[0]}
    door.assert_unharmed(peak_mib=128)


def test_a_batch_with_millions_of_faults_is_refused(door):
    body = command("hollow", pool="idle")
    body["receipt"]["items"] = [{}] * 1000

    items = door.greedy.post(BATCH, [body] * 1000).ok()["items"]

    assert {(item["status"], len(item["error"]["errors"])) for item in items} == {(422, 100)}
    door.assert_unharmed(peak_mib=128)


@pytest.mark.parametrize("start", [
    b"GET /healthz HTTP/1.1\r\nHost: kvit\r\nLong: " + b"a" * MIB,
    b"GET /healthz HTTP/1.1\r\nHost: kvit\r\n" + b"Many: a\r\n" * 100_000,
    b"GET /healthz?" + b"a" * MIB,
], ids=["one header", "many headers", "request line"])
def test_a_head_that_never_ends_is_refused(door, start):
    connections = [door.connect(start) for _ in range(100)]
    door.serve_another()

    assert {verdict(read_reply(each)) for each in connections} == {(400, "bad_request")}
    door.assert_unharmed(peak_mib=64)


# Connections

def test_of_10_000_idle_connections_the_oldest_make_room(door):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[0] < 11_000:
        pytest.skip("the hard limit on open files is too low")
    idle = []
    for _ in range(10):
        idle += [door.connect() for _ in range(1000)]
        door.serve_another()

    wait_until(lambda: len(idle) - len(readable(idle)) <= 4096, "max_connections to hold")
    assert idle[0].recv(1) == b""
    idle[-1].sendall(b"GET /healthz HTTP/1.1\r\nHost: kvit\r\n\r\n")
    assert read_reply(idle[-1]).status == 200
    door.assert_unharmed(peak_mib=64)


def test_half_sent_bodies_share_a_budget_and_the_oldest_give_way(door):
    half = door.head(BATCH, f"Content-Length: {8 * MIB}") + b" " * (4 * MIB)
    stalled = []
    for _ in range(4):
        stalled += [door.connect(half) for _ in range(40)]
        door.serve_another()

    wait_until(lambda: len(stalled) - len(readable(stalled)) <= 16, "all but 64 MiB to be refused")
    oldest = read_reply(stalled[0])
    assert (verdict(oldest), oldest.headers["Retry-After"]) == ((503, "overloaded"), "1")
    door.assert_unharmed(peak_mib=160)


def test_clients_that_stall_or_drip_are_timed_out(lab, closing):
    door = Door(lab, closing, request_timeout_ms=2000, idle_timeout_ms=2000)
    head = door.head(SINGLE, "Content-Length: 100000")
    silent = door.connect()
    stalled = [door.connect(head[:cut % len(head) + 1]) for cut in range(1000)]
    dripping = [door.connect(b"POST /v1/receipts HTTP/1.1\r\nSlow: "), door.connect(head)]
    door.serve_another()

    def drip():
        for connection in dripping:
            connection.sendall(b"a")
        return readable(dripping) == dripping
    wait_until(drip, "the dripping clients to be refused")

    assert {verdict(read_reply(each)) for each in stalled + dripping} == {(408, "request_timeout")}
    assert silent.recv(1) == b""
    for client in (door.server.shop, door.server.operator):
        client.close()  # it may be timing out just now
    door.assert_unharmed(peak_mib=64)


@pytest.mark.parametrize("path, body, count, stored", [
    (SINGLE, command("held", pool="idle", timestamp="a" * 1_000_000), 600, 1),
    (BATCH, [command(f"held-{n}", pool="idle") for n in range(1000)], 400, 1000),
], ids=["large commands", "long batches"])
def test_requests_wait_only_while_there_is_memory_for_them(door, path, body, count, stored):
    text = json.dumps(body).encode()
    request = door.head(f"{path}?wait=300", f"Content-Length: {len(text)}") + text
    waiting = []
    for sent in range(count):
        waiting.append(door.connect(request))
        if sent % 10 == 0:
            door.serve_another()

    wait_until(lambda: (count - len(readable(waiting))) * len(text) <= 64 * MIB,
               "all but 64 MiB to be answered")
    answered = readable(waiting)
    assert len(answered) < count
    assert {read_reply(each).status for each in answered} <= {200, 202, 503}
    door.assert_unharmed(peak_mib=320, stored=stored)


def test_answers_that_nobody_takes_do_not_pile_up(door):
    receipt = door.greedy.post(SINGLE, command("big", pool="idle", timestamp="a" * 1_000_000)).ok()
    request = door.head(f"{SINGLE}/{receipt['id']}").replace(b"POST", b"GET", 1)
    for sent in range(300):
        door.connect(request * 8)
        if sent % 10 == 0:
            door.serve_another()

    door.assert_unharmed(peak_mib=200, stored=1)


# TLS

def test_a_receipt_is_formed_over_https_and_plain_http_harms_nothing(lab):
    certificate, key = lab.certificate()
    rack = lab.emulator(slots=1)
    server = lab.server(config(rack, tls_certificate=certificate, tls_key=key), ca_file=certificate)

    with pytest.raises((ConnectionError, http.client.HTTPException)):
        lab.client(server.port, SHOP_TOKEN).post(SINGLE, command("plain"))
    with socket.create_connection((HOST, server.port)) as stalled:
        stalled.sendall(b"\x16\x03\x01")  # the start of a handshake
        assert server.shop.post(f"{SINGLE}?wait=60", command("secure")).json["state"] == "done"
    assert verdict(server.shop.post(BATCH, b" " * (9 * MIB))) == (413, "too_large")

    assert [receipt["external_id"] for receipt in all_receipts(server.shop)] == ["secure"]
    assert rack.names() == ["secure"]


@contextlib.contextmanager
def tls_in_front_of(port, certificate, key):
    """Yields the https address of a relay to the port."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)

    def relay(plain, *_):
        with (contextlib.suppress(OSError), context.wrap_socket(plain, server_side=True) as front,
              socket.create_connection((HOST, port)) as back):
            while True:
                [source, *_], _, _ = select.select([front, back], [], [])
                if not (data := source.recv(MIB)):
                    return
                (back if source is front else front).sendall(data)

    with socketserver.ThreadingTCPServer((HOST, 0), relay) as listener:
        listener.daemon_threads = True
        threading.Thread(target=listener.serve_forever, args=[0.01]).start()
        try:
            yield f"https://{HOST}:{listener.server_address[1]}"
        finally:
            listener.shutdown()


def test_a_device_behind_tls_is_worked_only_once_its_certificate_is_trusted(lab):
    certificate, key = lab.certificate()
    rack = lab.emulator(slots=1)
    settings = config(rack)

    with tls_in_front_of(rack.port, certificate, key) as url:
        settings['device "rack1"']["url"] = url
        server = lab.server(settings)
        receipt = server.shop.post(SINGLE, command("order")).ok()
        server.wait_for_slots(1, "offline")
        assert "certificate" in slots(server)["rack1/1"]["detail"] and rack.names() == []

        settings['device "rack1"']["ca_file"] = certificate
        server.configure(settings)
        server.restart()
        assert server.wait_for_state(receipt["id"])["state"] == "done"
        assert rack.names() == ["order"]


# Secrets

def test_tokens_come_from_a_file_and_from_the_environment(lab):
    filed, inherited = "a-token-kept-in-a-file", "a-token-from-the-environment"
    (lab.directory / "shop.token").write_text(filed + "\n")

    server = lab.server(config(account={"token": "${SHOP_SECRET}", "token_file": "shop.token"}),
                        environment={"SHOP_SECRET": inherited})

    assert [server.client(token).get("/v1/status").status
            for token in (filed, inherited, "${SHOP_SECRET}", "shop.token")] == [200, 200, 401, 401]
    assert filed not in server.log() and inherited not in server.log()


@pytest.mark.parametrize("account, cause", [({"token": "${KVIT_UNSET}"}, "KVIT_UNSET"),
                                            ({"token_file": "absent.token"}, "token_file")])
def test_a_missing_secret_refuses_to_start(lab, account, cause):
    server = lab.server(config(account=account), start=False)

    result = lab.run(*server.arguments)

    assert result.returncode == 1 and cause in result.stderr
    assert not server.store_path.exists()
