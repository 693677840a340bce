"""A subscriber's HTTP server on loopback, and what the tests of delivery share.

    def test_an_event_arrives(lab, receiver):
        server = lab.server(config(lab.emulator()) | webhook(receiver))
        server.shop.post("/v1/receipts", command("order-1"))
        [event] = receiver.wait_for(1)
"""

import base64
import hashlib
import hmac
import json
import sqlite3
import ssl
import threading
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness import HOST, command, wait_until


def secret_of(key):
    return "whsec_" + base64.b64encode(key).decode()


KEY = b"a webhook key for the tests only"
SECRET = secret_of(KEY)
QUICK = {"retry_ms": 20, "retry_max_ms": 100}


@dataclass
class Request:
    path: str
    headers: Message
    body: bytes
    at_s: float
    company: int  # the requests that were being served when it came, itself included
    status: int = 0

    @property
    def events(self):
        content = json.loads(self.body)
        return content if isinstance(content, list) else [content]

    def names(self, external_id):
        return f'"external_id":"{external_id}"'.encode() in self.body

    def is_signed_with(self, key):
        text = f"{self.headers['webhook-id']}.{self.headers['webhook-timestamp']}.".encode()
        digest = base64.b64encode(hmac.digest(key, text + self.body, hashlib.sha256)).decode()
        return f"v1,{digest}" in self.headers["webhook-signature"].split(" ")


class Receiver:
    """`answer` maps a request to a status, to (status, headers[, body]), or to None to hang up."""

    def __init__(self, port, tls=None):
        self.port, self.tls = port, tls
        self.url = f"{'https' if tls else 'http'}://{HOST}:{port}"
        self.answer = lambda request: 204
        self.requests = []
        self.released = threading.Event()  # for an answer that waits
        self._serving, self._lock, self._server = 0, threading.Lock(), None

    def start(self):
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def handle(self):
                with suppress(OSError):
                    super().handle()

            def do_POST(self):
                receiver._serve(self)

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 256

        self._server = Server((HOST, self.port), Handler)
        if self.tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*self.tls)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=(0.02,)).start()
        return self

    def close(self):
        self.released.set()
        if self._server is not None:
            self._server.shutdown()
            self._server.server_close()

    def taken(self):
        """The events of every request that was answered with success, repeats too."""
        return [event for request in list(self.requests) if 200 <= request.status < 300
                for event in request.events]

    def wait_for(self, count):
        wait_until(lambda: len(self.taken()) >= count, f"{count} events")
        return self.taken()

    def _serve(self, handler):
        length = int(handler.headers["Content-Length"])
        body = handler.rfile.read(length)
        handler.close_connection = len(body) < length
        if handler.close_connection:
            return
        with self._lock:
            self._serving += 1
            request = Request(handler.path, handler.headers, body, time.time(), self._serving)
            self.requests.append(request)
        answer = self.answer(request)
        with self._lock:
            self._serving -= 1
        handler.close_connection = answer is None
        if answer is None:
            return
        request.status, headers, reply = (*answer, b"")[:3] if isinstance(answer, tuple) else (
            answer, {}, b"")
        handler.send_response(request.status)
        for name, value in ({"Content-Length": len(reply)} | headers).items():
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(reply)


@pytest.fixture
def receivers(lab):
    """Makes more of them, each not yet started."""
    made = []

    def make(tls=None):
        made.append(Receiver(lab.port(), tls))
        return made[-1]

    yield make
    for each in made:
        each.close()


@pytest.fixture
def receiver(receivers):
    return receivers().start()


def webhook(receiver, name="erp", **more):
    return {f'subscription "{name}"': {"type": "webhook", "url": f"{receiver.url}/hook",
                                       "secret": SECRET, **more}}


def send(server, *external_ids, wait=60, **more):
    """Returns the receipts, by default once they are final."""
    reply = server.shop.post(f"/v1/receipts/batch?wait={wait}",
                             [command(each, **more) for each in external_ids])
    return [item["receipt"] for item in reply.ok()["items"]]


def orders(count, first=0):
    return [f"order-{number}" for number in range(first, first + count)]


def ids_in(events):
    return sorted(event["data"]["external_id"] for event in events)


def subscription(server, name="erp"):
    items = server.operator.get("/v1/subscriptions").ok()["items"]
    return next((each for each in items if each["name"] == name), None)


def wait_for_subscription(server, name="erp", **wanted):
    def fits():
        found = subscription(server, name)
        return found if found and wanted.items() <= found.items() else None
    return wait_until(fits, f"subscription {name} to have {wanted}")


def settle(server, name="erp"):
    """Returns once the subscription has nothing left to send."""
    return wait_for_subscription(server, name, lag=0, retrying=0)


def steer(server, action, name="erp", to=""):
    return server.operator.post(f"/v1/subscriptions/{name}/{action}?to={to}")


def reviews(server, kind):
    return [each for each in server.operator.get("/v1/reviews", limit=1000).ok()["items"]
            if each["kind"] == kind]


def decide(server, review, action):
    return server.operator.post(f"/v1/reviews/{review['id']}/resolve",
                                {"action": action, "comment": "a test"}).ok()


def alter(server, *statements):
    """Changes the store of a server that is stopped meanwhile."""
    server.stop()
    for statement in statements:
        if server.database is not None:
            server.sql(statement)
        else:
            with closing(sqlite3.connect(server.store_path)) as store, store:
                store.execute(statement)
    server.start()


def read_feed(client, after=None, **query):
    """Every event there is now, and the cursor behind them."""
    events = []
    while True:
        page = client.get("/v1/events", **{"limit": 1000, "after": after or "", **query}).ok()
        events, after = events + page["items"], page["next"]
        if not page["has_more"]:
            return events, after


def assert_in_version_order(events):
    """Repeats aside, each subject's events came once each, under one id, and without a gap."""
    ids, latest = {}, {}
    for event in events:
        subject, version = event["subject"], event["entityversion"]
        assert ids.setdefault((subject, version), event["id"]) == event["id"], event
        assert version <= latest.get(subject, 0) + 1, event
        latest[subject] = max(latest.get(subject, 0), version)
    assert len(set(ids.values())) == len(ids)
