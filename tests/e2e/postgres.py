"""Throwaway PostgreSQL servers on loopback, for root and for an ordinary user alike.

    def test_a_table(database):         # an empty database on the server that a run shares
        database.sql("CREATE TABLE t (n int)")
        lab.server(config(store=database.url))

    def test_a_failover(own_postgres):  # a server that the test may harm
        standby = own_postgres.standby(synchronous=True)
        own_postgres.kill()
        standby.promote()

As a program, it runs a command with $KVIT_TEST_POSTGRES set to the URL of an empty database.
"""

import itertools
import os
import pwd
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import psycopg2

from harness import DEADLINE_S, HOST, OPERATOR_TOKEN, SHOP_TOKEN, Client, Lab, wait_until

ADMIN = "postgres"
USER, PASSWORD = "kvit", "password-for-tests"  # an ordinary role, which owns the databases

SETTINGS = f"""
listen_addresses = '{HOST}'
unix_socket_directories = ''
shared_buffers = 64MB
max_connections = 200
dynamic_shared_memory_type = mmap
"""
ACCESS = f"""
host all {ADMIN} {HOST}/32 trust
host replication {ADMIN} {HOST}/32 trust
host all all {HOST}/32 password
"""


def program(name):
    """Debian keeps the server's programs off the PATH."""
    found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"),
                   key=lambda path: float(path.parts[-3]))
    assert found, f"PostgreSQL's {name} is not installed; `./run e2e` installs it"
    return found[-1]


def as_owner():
    """Options for subprocess. PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return {}
    return {"user": ADMIN, "group": pwd.getpwnam(ADMIN).pw_gid, "extra_groups": []}


def url_of(name, *servers):
    hosts = ",".join(f"{HOST}:{server.port}" for server in servers)
    return f"postgresql://{USER}:{PASSWORD}@{hosts}/{name}"


class Database:
    def __init__(self, server, name):
        self.server, self.name, self.url = server, name, url_of(name, server)

    def url_with(self, *others):
        """Names this server and then the others, for a client to find the primary among them."""
        return url_of(self.name, self.server, *others)

    def on(self, standby):
        return Database(standby, self.name)

    def connect(self):
        """A psycopg2 connection as the owner, with transactions."""
        return psycopg2.connect(self.url)

    def sql(self, text, *values):
        """Runs and commits it as the owner, and returns the rows if there are any."""
        return execute(self.url, text, values)

    def value(self, text, *values):
        return self.sql(text, *values)[0][0]

    def cut_connections(self):
        """Returns how many there were, once they have ended."""
        pids = [pid for pid, _ in self.server.sql(
            "SELECT pid, pg_terminate_backend(pid) FROM pg_stat_activity"
            " WHERE datname = %s AND usename = %s", self.name, USER)]
        wait_until(lambda: not self.server.sql(
            "SELECT 1 FROM pg_stat_activity WHERE pid = ANY(%s)", pids), "the sessions to end")
        return len(pids)

    def close(self):
        self.server.sql(f"DROP DATABASE {self.name} WITH (FORCE)")


class SpareDatabase(Database):
    """It is emptied for the next test, since to drop a database costs a checkpoint."""

    def close(self):
        self.cut_connections()
        self.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        self.server.spares.append(self)


def execute(url, text, values):
    with closing(psycopg2.connect(url)) as connection:
        connection.autocommit = True
        with connection.cursor() as cursor:
            cursor.execute(text, values or None)
            return cursor.fetchall() if cursor.description else None


class Postgres:
    """One server. Closing it closes its standbys too."""

    def __init__(self):
        self._cleanup = ExitStack()
        self.folder = Path(self._cleanup.enter_context(
            tempfile.TemporaryDirectory(prefix="kvit-postgres-")))
        if owner := as_owner():
            shutil.chown(self.folder, owner["user"], owner["group"])
        self.data, self.log_path = self.folder / "data", self.folder / "log"
        self.port = self._cleanup.enter_context(closing(Lab(self.folder))).port()
        self.child = None
        self.spares = []
        self._numbers = itertools.count(1)
        self._cleanup.callback(self._quit)

    def create(self, settings=SETTINGS):
        self._run("initdb", "-D", self.data, "-U", ADMIN, "-A", "trust", "-E", "UTF8",
                  "--locale=C.UTF-8", "--no-sync")
        (self.data / "pg_hba.conf").write_text(ACCESS)
        with (self.data / "postgresql.conf").open("a") as file:
            file.write(settings)
        self.start()
        self.sql(f"CREATE ROLE {USER} LOGIN PASSWORD '{PASSWORD}'")
        return self

    def close(self):
        self._cleanup.close()

    def log(self):
        return self.log_path.read_text(errors="replace")

    def sql(self, text, *values):
        """As the superuser, in the database "postgres"."""
        return execute(f"postgresql://{ADMIN}@{HOST}:{self.port}/postgres", text, values)

    def database(self, options=""):
        name = f"test_{next(self._numbers)}"
        self.sql(f"CREATE DATABASE {name} OWNER {USER} {options}")
        return Database(self, name)

    def spare_database(self):
        return self.spares.pop() if self.spares else SpareDatabase(self, self.database().name)

    def set(self, name, value):
        """Changes a setting that needs no restart."""
        self.sql(f"ALTER SYSTEM SET {name} = %s", value)
        self.sql("SELECT pg_reload_conf()")
        wait_until(lambda: self.sql(f"SHOW {name}") == [(value,)], f"{name} to change")

    def start(self):
        assert self.child is None, "it is running already"
        with self.log_path.open("ab") as log:
            self.child = subprocess.Popen(
                [program("postgres"), "-D", self.data, "-p", str(self.port)], cwd=self.folder,
                stdin=subprocess.DEVNULL, stdout=log, stderr=log, **as_owner())
        wait_until(self._is_ready, "PostgreSQL to start")
        return self

    def stop(self):
        """A clean shutdown, which does not wait for clients."""
        child, self.child = self.child, None
        child.send_signal(signal.SIGINT)
        child.wait(DEADLINE_S)

    def kill(self):
        """SIGKILL for the server and each of its processes, as if its machine had crashed."""
        pids = self.freeze()
        for pid in pids[1:]:
            os.kill(pid, signal.SIGKILL)
        wait_until(lambda: all(state_of(pid) == "Z" for pid in pids[1:]), "its processes to end")
        child, self.child = self.child, None
        child.kill()
        child.wait()

        # The file names a process id that may soon be another's, and a segment of shared memory.
        lock = self.data / "postmaster.pid"
        subprocess.run(["ipcrm", "-m", lock.read_text().splitlines()[6].split()[1]], check=True)
        lock.unlink()

    def restart(self, kill=False):
        self.kill() if kill else self.stop()
        return self.start()

    def freeze(self):
        """It stays connected and says nothing. Returns its process ids, the server's first."""
        self.child.send_signal(signal.SIGSTOP)
        wait_until(lambda: state_of(self.child.pid) == "T", "PostgreSQL to stand still")
        return self._signal_all(signal.SIGSTOP)

    def thaw(self):
        self._signal_all(signal.SIGCONT)

    def standby(self, synchronous=False):
        """A running copy that follows this server."""
        standby = self._cleanup.enter_context(closing(Postgres()))
        standby.name = f"standby_{standby.port}"
        self._run("pg_basebackup", "-D", standby.data, "--write-recovery-conf", "--no-sync",
                  "--checkpoint=fast", "--no-manifest", "-d",
                  f"host={HOST} port={self.port} user={ADMIN} application_name={standby.name}")
        standby.start()
        if synchronous:
            self.set("synchronous_standby_names", standby.name)
        wait_until(lambda: self.sql(
            "SELECT 1 FROM pg_stat_replication WHERE application_name = %s AND sync_state = %s"
            " AND state = 'streaming'", standby.name, "sync" if synchronous else "async"),
            "the standby to follow")
        return standby

    def catch_up(self, primary):
        [(position,)] = primary.sql("SELECT pg_current_wal_flush_lsn()")
        wait_until(lambda: self.sql("SELECT pg_last_wal_replay_lsn() >= %s", position)[0][0],
                   "the standby to catch up")

    def fall_behind(self):
        """A standby hears no more of its primary."""
        self.set("primary_conninfo", "")
        wait_until(lambda: not self.sql("SELECT 1 FROM pg_stat_wal_receiver"), "the link to end")

    def promote(self):
        assert self.sql("SELECT pg_promote()") == [(True,)]

    def _quit(self):
        if self.child is not None:
            self.thaw()
            self.child.send_signal(signal.SIGQUIT)
            self.child.wait(DEADLINE_S)

    def _signal_all(self, number):
        pid = self.child.pid
        pids = [pid, *map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())]
        for each in reversed(pids):
            with suppress(ProcessLookupError):
                os.kill(each, number)
        return pids

    def _run(self, name, *arguments):
        result = subprocess.run([program(name), *arguments], cwd=self.folder, text=True,
                                capture_output=True, timeout=2 * DEADLINE_S, **as_owner())
        assert result.returncode == 0, result

    def _is_ready(self):
        if self.child.poll() is not None:
            self.child = None
            raise AssertionError(f"PostgreSQL did not start:\n{self.log()}")
        with suppress(psycopg2.OperationalError):
            return self.sql("SELECT 1")


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[0]


def freeze(node):
    """Returns once it stands still: its other threads run on until one has taken the signal."""
    def stands_still():
        with suppress(FileNotFoundError, ProcessLookupError):  # a thread has just ended
            return all(state_of(each) == "T" for each in os.listdir(f"/proc/{node.pid}/task"))

    node.signal(signal.SIGSTOP)
    wait_until(stands_still, "the node to stand still")


class PatientClient(Client):
    """Sends a request again for as long as the answer is 503, as that answer asks."""

    def request(self, *arguments, **options):
        def answered():
            reply = Client.request(self, *arguments, **options)
            return reply.status != 503 and reply
        return wait_until(answered, "the store to be back")


def with_patience(node):
    """For a node that may rightly be without its store for a moment.

    That is so after the database was harmed. It is also so under a short lease, since the store's
    timeouts are parts of the lease, and load alone can trip them.
    """
    node.shop, node.operator = (node.lab.keep(PatientClient(node.port, token))
                                for token in (SHOP_TOKEN, OPERATOR_TOKEN))
    return node


@contextmanager
def running(settings=SETTINGS):
    with closing(Postgres()) as server:
        yield server.create(settings)


if __name__ == "__main__":
    with running() as postgres:
        # Its own order of text is not that of the bytes.
        database = postgres.database("TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'ru'")
        environment = os.environ | {"KVIT_TEST_POSTGRES": database.url}
        sys.exit(subprocess.run(sys.argv[1:], env=environment).returncode)
