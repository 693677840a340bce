"""Several working nodes on one database, and shops that post to all of them."""

import base64
import http.client
import itertools
import socket
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from harness import HOST, command, config, wait_until
from ledger import assert_formed_once, slots
from postgres import with_patience
from test_exactly_once import FAULTS

LEASE_MS = 2000
HOUR_MS = 3_600_000


def faulty_rack(lab, slots=12, seed=1, delay_ms=50, chance=0.005):
    flags = [word for fault in FAULTS for word in ("--fault", f"{fault}={chance}")]
    return lab.emulator(*flags, "--late-ms", 900, "--seed", seed, slots=slots, delay_ms=delay_ms)


def only(settings, *devices):
    """The settings for a site that has only these devices."""
    pool = settings['pool "main"']
    kept = {key: value for key, value in settings.items()
            if not key.startswith("device ") or key.split('"')[1] in devices}
    return kept | {'pool "main"': pool | {
        "slots": [each for each in pool["slots"] if each.split("/")[0] in devices]}}


class Cluster:
    """`settings` are every node's, unless it is given its own."""

    def __init__(self, lab, url, settings):
        self.lab, self.url, self.settings, self.nodes = lab, url, settings, []

    @classmethod
    def on(cls, lab, url, *racks, **settings):
        return cls(lab, url, config(*racks, **{"timeout_ms": 600} | settings))

    def settings_of(self, name, settings=None):
        usual = {"store": self.url, "node": name, "lease_ms": LEASE_MS, "backoff_max_ms": 200}
        return usual | (settings or self.settings)

    def add(self, name, settings=None, start=True):
        settings = self.settings_of(name, settings)
        node = self.lab.server(settings, start=start)
        if settings["lease_ms"] < HOUR_MS:
            with_patience(node)
        node.name = name
        self.nodes.append(node)
        return node

    def start(self, names):
        """Returns the nodes once each has its share."""
        nodes = [self.add(name) for name in names]
        wait_for_even_shares(nodes[0], names)
        return nodes

    def reload(self, node, settings):
        before = node.log().count("reloaded")
        node.reload(self.settings_of(node.name, settings))
        wait_until(lambda: node.log().count("reloaded") > before, "the reload")

    @contextmanager
    def trading(self):
        """Shops post all the while."""
        shops = Shops(self.nodes)
        with ThreadPoolExecutor(shops.COUNT) as pool:
            runs = [pool.submit(shops.run, number) for number in range(shops.COUNT)]
            try:
                yield shops
            finally:
                shops.are_open = False
            for run in runs:
                run.result()


class Shops:
    """Each receipt goes to one node after another until two answers have acknowledged it."""

    COUNT = 3

    def __init__(self, nodes):
        self.nodes, self.ids, self.are_open = nodes, [], True

    def run(self, shop):
        turns, clients = itertools.count(shop), {}

        def acknowledgement(body):
            node = self.nodes[next(turns) % len(self.nodes)]
            if node not in clients:
                clients[node] = node.client()
                clients[node].connection.timeout = 0.5  # it may be frozen
            with suppress(OSError, http.client.HTTPException):
                reply = clients[node].post("/v1/receipts", body)
                assert reply.status in (200, 202, 503), reply
                return reply.status != 503 and reply.json["id"]

        for number in itertools.takewhile(lambda _: self.are_open, itertools.count()):
            body = command(f"order-{shop}-{number}")
            first, repeat = (wait_until(lambda: acknowledgement(body), "an answer") for _ in "12")
            assert first == repeat
            self.ids.append(body["external_id"])
            time.sleep(0.03)

    def assert_served(self, node, *racks):
        wait_until(lambda: node.operator.get("/v1/reviews").json.get("items") == [], "no review")
        assert_formed_once(node, racks, self.ids)


def wait_for_receipts(rack, count=20):
    """For that many more."""
    wanted = len(rack.receipts()) + count
    wait_until(lambda: len(rack.receipts()) >= wanted, "receipts to be formed")


def holders(node):
    """The node of each slot that is at work. Nothing while the store is away."""
    listed = node.operator.get("/v1/slots").json.get("items", [])
    return {slot["name"]: slot.get("node") if slot["state"] in ("ready", "busy") else None
            for slot in listed}


def wait_for_shares(node, **shares):
    wait_until(lambda: Counter(holders(node).values()) == shares, f"the shares {shares}")


def wait_for_even_shares(node, names):
    def are_even():
        shares = Counter(holders(node).values())
        return set(shares) == set(names) and max(shares.values()) - min(shares.values()) <= 1
    wait_until(are_even, f"even shares among {names}")


def slot_of(node, holder):
    return next(name for name, slot in slots(node).items() if slot.get("node") == holder)


class Switch:
    """Stands before a rack at one address for all nodes, and knows them by their user names."""

    def __init__(self, rack):
        self.slots, self.barred = rack.slots, set()
        self._far_port = rack.port
        self._listener = socket.create_server((HOST, 0))
        self.url = f"http://{HOST}:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while near := self._listener.accept()[0]:
                far = socket.create_connection((HOST, self._far_port))
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, target):
        with source, suppress(OSError):
            while (data := source.recv(1 << 16)) and not self._is_barred(data):
                target.sendall(data)
            target.shutdown(socket.SHUT_RDWR)

    def _is_barred(self, data):
        return any(b"Basic " + base64.b64encode(f"{name}:secret".encode()) in data
                   for name in tuple(self.barred))
