"""Runs the built program for the end-to-end tests. A test gets a Lab as the `lab` fixture:

    def test_a_receipt_is_formed(lab):
        rack = lab.emulator(slots=2)
        server = lab.server(config(rack))
        reply = server.shop.post("/v1/receipts?wait=30", command("order-1"))
        assert reply.json["state"] == "done"
        assert rack.names() == ["order-1"]

The lab stops every process at the end. One that died by itself, exits with anything but 0 on
SIGTERM, or logged a sanitizer's report fails the test. $KVIT_BINARY chooses another build.
"""

import errno
import http.client
import json
import os
import random
import re
import select
import signal
import socket
import sqlite3
import ssl
import subprocess
import time
import urllib.parse
from contextlib import closing
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("KVIT_BINARY", ROOT / "build" / "kvit")).resolve()
HOST = "127.0.0.1"
DEADLINE_S = 60

INN = "1234567894"
SHOP_TOKEN = "shop-token-for-tests"
OPERATOR_TOKEN = "operator-token-for-tests"
FINAL_STATES = ("done", "failed", "cancelled")

CRASH_REPORT = re.compile(r"Sanitizer|runtime error:|check failed:")


def is_built_with(sanitizer):
    """Of asan and tsan, either takes memory of its own, several times the program's."""
    return f"__{sanitizer}_init".encode() in BINARY.read_bytes()


def wait_until(predicate, what=None, deadline_s=DEADLINE_S):
    """Returns the predicate's first true value."""
    deadline = time.monotonic() + deadline_s
    pause_s = 0.005
    while not (value := predicate()):
        assert time.monotonic() < deadline, f"waited {deadline_s} s for {what or predicate}"
        time.sleep(pause_s)
        pause_s = min(pause_s * 1.5, 0.1)
    return value


def command(external_id, pool="main", operation="sell", price=150, quantity=2, name=None, **more):
    """A valid command. Its item is named after its id, so that a journal tells receipts apart."""
    item = {"name": name or external_id, "price": price, "quantity": quantity,
            "vat": {"type": "vat22"}}
    receipt = {"client": {"email": "buyer@example.com"}, "items": [item],
               "payments": [{"type": 1, "sum": round(price * quantity, 2)}]}
    return {"pool": pool, "external_id": external_id, "operation": operation, "receipt": receipt,
            **more}


def config(*racks, timeout_ms=5000, pool=None, account=None, **top):
    """An operator "duty", an account "shop", and a pool "main" with all the racks' slots.

    It is a dict, to be changed at will: a key such as 'pool "main"' holds a section's dict.
    The server adds `listen` and `store`.
    """
    devices = {f'device "rack{n}"': {"driver": "atol", "url": rack.url, "timeout_ms": timeout_ms}
               for n, rack in enumerate(racks, 1)}
    slots = [f"rack{n}/1-{rack.slots}" for n, rack in enumerate(racks, 1)]
    return {
        **top,
        'operator "duty"': {"token": OPERATOR_TOKEN},
        'account "shop"': {"token": SHOP_TOKEN, "pools": ["main"], **(account or {})},
        **devices,
        'pool "main"': {"inn": INN, "slots": slots, "sno": "osn", "email": "shop@example.com",
                        "payment_address": "https://shop.example", **(pool or {})},
    }


def render_config(settings):
    """A setting whose value is None is left out."""
    def value_text(value):
        if isinstance(value, list):
            return "{" + ", ".join(map(value_text, value)) + "}"
        return json.dumps(value, ensure_ascii=False, default=str)

    return "".join(
        f"{key} {{\n{render_config(value)}}}\n" if isinstance(value, dict)
        else f"{key} = {value_text(value)}\n"
        for key, value in settings.items() if value is not None)


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        """Fractions are Decimals, so that money compares exactly."""
        return json.loads(self.body, parse_float=Decimal)

    def ok(self):
        assert 200 <= self.status < 300, self
        return self.json


class Client:
    """One kept-alive connection, for one thread. It never repeats a request."""

    def __init__(self, port, token=None, ca_file=None):
        self.headers = {} if token is None else {"Authorization": f"Bearer {token}"}
        if ca_file is None:
            self.connection = http.client.HTTPConnection(HOST, port, timeout=2 * DEADLINE_S)
        else:
            self.connection = http.client.HTTPSConnection(
                HOST, port, timeout=2 * DEADLINE_S,
                context=ssl.create_default_context(cafile=ca_file))

    def close(self):
        self.connection.close()

    def request(self, method, path, body=None, headers=None):
        """`body` is bytes or text to send as they are, or else anything to send as JSON."""
        if body is not None and not isinstance(body, (bytes, str)):
            body = json.dumps(body, ensure_ascii=False, default=float)
        if isinstance(body, str):
            body = body.encode()
        content = {} if body is None else {"Content-Type": "application/json"}
        if self._was_closed_by_peer():
            self.close()
        try:
            self.connection.request(method, path, body, self.headers | content | (headers or {}))
            response = self.connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        except (OSError, http.client.HTTPException):
            self.close()
            raise

    def get(self, path, **query):
        return self.request("GET", f"{path}?{urllib.parse.urlencode(query, doseq=True)}"
                            if query else path)

    def post(self, path, body=None, headers=None):
        return self.request("POST", path, body, headers)

    def _was_closed_by_peer(self):
        if self.connection.sock is None:
            return False
        poll = select.poll()
        poll.register(self.connection.sock, select.POLLIN)
        return bool(poll.poll(0))


class Process:
    """A kvit command in the background. Its log goes on across restarts."""

    def __init__(self, lab, name, arguments, port=None, environment=None):
        self.lab, self.arguments, self.port = lab, arguments, port
        self.environment = environment
        self.prefix = []  # a command that sets the scene, and then becomes kvit
        self.log_path = lab.directory / f"{name}-{len(lab.processes) + 1}.log"
        self.log_path.touch()
        self.child = None
        lab.processes.append(self)

    @property
    def url(self):
        return f"http://{HOST}:{self.port}"

    @property
    def pid(self):
        return self.child.pid

    def log(self):
        return self.log_path.read_text(errors="replace")

    def is_ready(self):
        with socket.socket() as probe:
            return self.port is None or probe.connect_ex((HOST, self.port)) == 0

    def start(self, **popen_options):
        assert self.child is None, "it is running already"
        with self.log_path.open("ab") as log:
            self.child = subprocess.Popen(
                [*self.prefix, *self.lab.program, *map(str, self.arguments)],
                cwd=self.lab.directory, env=environment_with(self.environment),
                stdin=subprocess.DEVNULL, stdout=log, stderr=log, **popen_options)
        wait_until(lambda: self._check_alive() and self.is_ready(), "the process to be ready")
        return self

    def signal(self, number):
        self._check_alive()
        self.child.send_signal(number)

    def wait(self):
        """Waits for it to end by itself, and returns the exit status."""
        child, self.child = self.child, None
        try:
            return child.wait(DEADLINE_S)
        finally:
            child.kill()
            child.wait()

    def stop(self):
        # In this order: a later SIGCONT could cancel the stop that LeakSanitizer waits for at exit.
        self.signal(signal.SIGCONT)
        self.signal(signal.SIGTERM)
        status = self.wait()
        assert status == 0, f"{self.log_path.name}: exit status {status} after SIGTERM"

    def kill(self):
        self.signal(signal.SIGKILL)
        self.wait()

    def restart(self, kill=False):
        self.kill() if kill else self.stop()
        return self.start()

    def _check_alive(self):
        status = self.child.poll()
        if status is not None:
            self.child = None
            raise AssertionError(f"{self.log_path.name}: ended with {status}:\n{self.log()}")
        return True


class Emulator(Process):
    """`kvit emulate`. Its drives do not outlive it, and its journal does."""

    def __init__(self, lab, flags, slots, delay_ms, inn):
        super().__init__(lab, "emulator", [], lab.port())
        self.slots = slots
        self.journal_path = self.log_path.with_suffix(".jsonl")
        self.journal_path.touch()
        self.arguments = ["emulate", "--driver", "atol", "--listen", f"{HOST}:{self.port}",
                          "--slots", slots, "--delay-ms", delay_ms, "--inn", inn,
                          "--journal", self.journal_path, *flags]
        self.api = lab.client(self.port)

    def journal(self):
        """Every document formed so far, shift reports too."""
        *whole_lines, _ = self.journal_path.read_bytes().split(b"\n")
        return [json.loads(line) for line in whole_lines]

    def receipts(self):
        return [document for document in self.journal() if document["type"] == "receipt"]

    def names(self):
        """The first item of each receipt, sorted: the external ids, for those from command()."""
        return sorted(receipt["items"][0]["name"] for receipt in self.receipts())


class Server(Process):
    """`kvit serve`, with a client for each kind of caller."""

    def __init__(self, lab, settings, environment, ca_file):
        super().__init__(lab, "server", [], lab.port(), environment)
        self.config_path = self.log_path.with_suffix(".conf")
        self.store_path = self.log_path.with_suffix(".db")
        self.database = None if lab.postgres is None or "store" in settings else lab.database()
        self.arguments = ["serve", "--config", self.config_path]
        self.ca_file = ca_file
        self.configure(settings)
        self.anyone, self.shop, self.operator = map(self.client, (None, SHOP_TOKEN, OPERATOR_TOKEN))

    def client(self, token=SHOP_TOKEN):
        return self.lab.client(self.port, token, self.ca_file)

    def configure(self, settings):
        """Writes the file, for the next start or reload."""
        own = {"listen": f"{HOST}:{self.port}",
               "store": self.store_path if self.database is None else self.database.url}
        self.config_path.write_text(render_config(own | settings), encoding="utf-8")

    def sql(self, text):
        """Runs it in its own store. A SQLite file is only read."""
        if self.database is not None:
            return self.database.sql(text)
        with closing(sqlite3.connect(f"file:{self.store_path}?mode=ro", uri=True)) as store:
            return store.execute(text).fetchall()

    def reload(self, settings):
        """Only asks for it: wait for the effect."""
        self.configure(settings)
        self.signal(signal.SIGHUP)

    def is_ready(self):
        try:
            return self.anyone.get("/readyz").status == 200
        except (ConnectionError, http.client.HTTPException):
            return False
        finally:
            self.anyone.close()

    def receipt(self, receipt_id):
        return self.operator.get(f"/v1/receipts/{receipt_id}").ok()

    def wait_for_state(self, receipt_id, *states):
        """Returns the receipt once it is in one of the states; by default, a final one."""
        def arrived():
            receipt = self.receipt(receipt_id)
            return receipt if receipt["state"] in (states or FINAL_STATES) else None
        return wait_until(arrived, f"{receipt_id} to be {' or '.join(states or FINAL_STATES)}")

    def counts(self, pool="main"):
        """A pool's entry in /v1/status: {"receipts": {state: n}, "slots": {state: n}}."""
        pools = self.operator.get("/v1/status").ok()["pools"]
        return next(entry for entry in pools if entry["name"] == pool)

    def wait_for_slots(self, count, state="ready", pool="main"):
        wait_until(lambda: self.counts(pool)["slots"][state] == count, f"{count} {state} slots")


def environment_with(extra):
    """The developer's own KVIT_URL and KVIT_TOKEN never reach a test's process."""
    own = {key: value for key, value in os.environ.items() if not key.startswith("KVIT_")}
    return own | {key: str(value) for key, value in (extra or {}).items()}


class Lab:
    def __init__(self, directory, postgres=None):
        """With `postgres`, each server's store is a database there, and not a file."""
        self.directory, self.postgres = directory, postgres
        self.program = [BINARY]
        self.processes = []
        self._closables = []

    def port(self):
        """A free port, which stays this test's while nothing listens on it.

        It lies below those that the kernel gives to outgoing connections, and a socket bound to
        a name made from it keeps other test processes off it.
        """
        while True:
            port = random.SystemRandom().randrange(20000, 32000)
            claim = socket.socket(socket.AF_UNIX)
            self._closables.append(claim)
            try:
                claim.bind(f"\0kvit-test-port-{port}")
                with socket.socket() as probe:
                    probe.bind((HOST, port))
                return port
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    raise

    def keep(self, closable):
        """Closes it after the processes have ended."""
        self._closables.append(closable)
        return closable

    def client(self, port, token=None, ca_file=None):
        client = Client(port, token, ca_file)
        self._closables.append(client)
        return client

    def database(self):
        self._closables.append(database := self.postgres.spare_database())
        return database

    def emulator(self, *flags, slots=2, delay_ms=5, inn=INN, start=True):
        emulator = Emulator(self, flags, slots, delay_ms, inn)
        return emulator.start() if start else emulator

    def server(self, settings, environment=None, ca_file=None, start=True):
        """`ca_file` makes its clients use TLS."""
        server = Server(self, settings, environment, ca_file)
        return server.start() if start else server

    def certificate(self):
        """Makes a self-signed certificate for HOST. Returns its path and its key's."""
        certificate, key = self.directory / "certificate.pem", self.directory / "key.pem"
        subprocess.run(
            ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
             "-nodes", "-days", "2", "-subj", "/CN=kvit", "-addext", f"subjectAltName=IP:{HOST}",
             "-out", certificate, "-keyout", key], check=True, capture_output=True)
        return certificate, key

    def run(self, *arguments, stdin="", environment=None):
        """Runs a kvit command to its end, in the lab's folder."""
        result = subprocess.run(
            [*self.program, *map(str, arguments)], cwd=self.directory, input=stdin,
            env=environment_with(environment), capture_output=True, encoding="utf-8",
            timeout=2 * DEADLINE_S)
        assert result.returncode >= 0 and not CRASH_REPORT.search(result.stderr), result
        return result

    def logs(self, tail=100):
        return {process.log_path.name: "\n".join(process.log().splitlines()[-tail:])
                for process in self.processes}

    def close(self):
        faults = []
        # Servers go first, so that their open attempts can end.
        for process in sorted(self.processes, key=lambda each: not isinstance(each, Server)):
            try:
                if process.child is not None:
                    process.stop()
            except (AssertionError, subprocess.TimeoutExpired) as error:
                faults.append(str(error))
            if CRASH_REPORT.search(process.log()):
                faults.append(f"{process.log_path.name} has a crash report")
        for closable in self._closables:
            closable.close()
        assert not faults, "\n".join(faults)
