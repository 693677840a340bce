"""The shop in examples/, run as its README says, and killed where a message could be lost."""

import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

from harness import HOST, ROOT, SHOP_TOKEN, environment_with, wait_until
from ledger import assert_formed_once, resolve, reviews
from ways import Outbox, with_sources

pytestmark = pytest.mark.own_store

FOLDER = ROOT / "examples" / "shop"


class Shop:
    def __init__(self, lab, database):
        self.database, self.children = database, []
        database.sql((FOLDER / "schema.sql").read_text())
        self.rack = lab.emulator(delay_ms=0)
        self.server = lab.server(with_sources(Outbox(lab, database), racks=[self.rack]))

    def start(self, *arguments):
        self.children.append(subprocess.Popen(
            [sys.executable, FOLDER / "shop.py", *arguments],
            env=environment_with({"SHOP_DATABASE": self.database.url, "KVIT_URL": self.server.url,
                                  "KVIT_TOKEN": SHOP_TOKEN, "no_proxy": HOST})))
        return self.children[-1]

    def begin_order(self, key, email="buyer@example.com"):
        return self.start("order", key, key, "149.90", email)

    def order(self, key, **more):
        assert self.begin_order(key, **more).wait() == 0

    def states(self):
        return dict(self.database.sql("SELECT id, fiscal_state FROM orders"))

    def kill(self):
        for child in self.children:
            child.kill()
            child.wait()

    @contextmanager
    def killed_at(self, table):
        """What is started inside runs until it writes to the table, and is killed there."""
        with closing(self.database.connect()) as blocker:
            blocker.cursor().execute(f"LOCK {table} IN SHARE MODE")
            yield
            wait_until(lambda: self.database.sql(
                "SELECT 1 FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE NOT granted"
                " AND datname = current_database() AND application_name <> 'kvit'"))
            self.kill()


@pytest.fixture
def shop(lab, database):
    shop = Shop(lab, database)
    yield shop
    shop.kill()


def test_the_shop_is_killed_between_its_write_and_its_send(shop):
    with shop.killed_at("kvit_outbox"):
        shop.begin_order("halfway")
    shop.server.kill()
    shop.order("unheard")
    shop.order("unheard")

    assert_formed_once(shop.server.start(), [shop.rack], ["unheard"])
    assert shop.states() == {"unheard": "new"}
    assert shop.database.value("SELECT count(*) FROM kvit_outbox") == 1
    assert shop.rack.receipts()[0]["total"] == 14990


def test_the_shop_is_killed_before_it_acknowledges_and_ignores_repeats_and_stale_events(shop):
    sql = shop.database.sql
    sql("CREATE TABLE effects (state text);"
        "CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql"
        " AS 'BEGIN INSERT INTO effects VALUES (NEW.fiscal_state); RETURN NEW; END';"
        "CREATE TRIGGER note AFTER UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION note()")
    shop.order("order-1")
    assert_formed_once(shop.server, [shop.rack], ["order-1"])

    with shop.killed_at("feed"):
        shop.start("follow")
    assert shop.states() == {"order-1": "new"}

    # The same events three times: as news, as repeats, and as unknown but stale.
    for forgetting in "SELECT", "SELECT", "DELETE FROM inbox":
        shop.kill()
        sql(f"{forgetting}; UPDATE feed SET position = ''")
        shop.start("follow")
        wait_until(lambda: sql("SELECT 1 FROM feed WHERE position <> ''"))
        assert sql("SELECT state FROM effects") == [("queued",), ("sent",), ("done",)]

    [receipt] = shop.server.shop.get("/v1/receipts").ok()["items"]
    assert sql("SELECT fiscal_detail FROM orders") == [(receipt["document"]["qr"],)]


def test_the_shop_takes_a_result_under_a_version_that_a_restored_store_has_used_again(shop):
    shop.order("order-1")
    shop.database.sql("UPDATE orders SET fiscal_state = 'review', fiscal_version = 5")

    shop.start("follow")

    wait_until(lambda: shop.states() == {"order-1": "done"})


def test_the_shop_hears_of_a_rejection_and_then_of_its_correction(shop):
    shop.start("follow")
    shop.order("order-1", email="not an address")
    wait_until(lambda: shop.states() == {"order-1": "rejected"})
    assert "/receipt/client/email" in shop.database.value("SELECT fiscal_detail FROM orders")

    operator = shop.server.restart(kill=True).operator
    [review] = reviews(shop.server)
    operator.post(f"/v1/reviews/{review['id']}/command",
                  review["evidence"]["command"].replace("not an address", "a@example.com")).ok()
    resolve(shop.server, review, "retry").ok()

    wait_until(lambda: shop.states() == {"order-1": "done"})
    events = operator.get("/v1/events", limit=1000)
    assert b"kvit.review" in events.body and b"not an address" not in events.body
