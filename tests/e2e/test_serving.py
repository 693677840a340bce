"""The server as a process: its store's file, a full disk, signals and reloads."""

import resource
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from duty import PATIENT
from harness import SHOP_TOKEN, command, config, wait_until
from ledger import assert_formed_once, slots, tell


def limit_file_size(server, size):
    resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def reload_and_wait(server, settings):
    """Returns the log's line about it."""
    def lines():
        return [line for line in server.log().splitlines() if "reloaded" in line]
    count = len(lines())
    server.reload(settings)
    return wait_until(lambda: lines()[count:], "the reload")[0]


@pytest.mark.own_store
def test_a_full_disk_gives_503_and_loses_nothing(lab):
    rack = lab.emulator(slots=4, delay_ms=30)
    server = lab.server(config(rack))
    server.wait_for_slots(4)
    wal = server.store_path.with_name(server.store_path.name + "-wal")
    limit_file_size(server, wal.stat().st_size + 1_500_000)

    replies = {f"order-{n}": server.shop.post("/v1/receipts", command(f"order-{n}"))
               for n in range(300)}
    acknowledged = [key for key, reply in replies.items() if reply.status == 202]
    refused = [key for key, reply in replies.items() if reply.status == 503]

    assert acknowledged and refused and len(acknowledged + refused) == len(replies)
    assert replies[refused[0]].headers["Retry-After"] == "1"
    assert replies[refused[0]].json["code"] == "unavailable"
    assert server.anyone.get("/healthz").status == 200
    assert server.receipt(replies[acknowledged[-1]].json["id"])["external_id"] == acknowledged[-1]
    assert "the store cannot commit" in server.log()

    limit_file_size(server, resource.RLIM_INFINITY)
    assert_formed_once(server, [rack], acknowledged)
    for key in refused:
        assert server.shop.post("/v1/receipts", command(key)).status == 202
    assert server.anyone.get("/readyz").status == 200
    server.restart(kill=True)
    assert_formed_once(server, [rack], list(replies))


@pytest.mark.own_store
def test_a_disk_that_really_fills_is_used_to_the_full_and_recovers(lab):
    unshare = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"]).returncode != 0:
        pytest.skip("this system allows no mount namespace, so no small disk can be made")
    rack = lab.emulator(slots=4)
    server = lab.server(config(rack, store="disk/kvit.db"), start=False)
    (lab.directory / "disk").mkdir()
    server.prefix = [*unshare, "sh", "-c",
                     'mount -t tmpfs -o size=8m none disk && exec "$@"', "sh"]
    server.start()
    filler = Path(f"/proc/{server.pid}/cwd/disk/filler")
    filler.write_bytes(bytes(5 * 2**20))

    ids = []
    while server.shop.post("/v1/receipts", command(f"order-{len(ids)}")).status == 202:
        ids.append(f"order-{len(ids)}")
        assert len(ids) < 10_000
    assert len(ids) > 1000, "the write-ahead log alone has filled the disk"

    filler.unlink()
    for _ in range(1000):
        ids.append(f"order-{len(ids)}")
        assert server.shop.post("/v1/receipts", command(ids[-1])).status == 202
    assert_formed_once(server, [rack], ids)


@pytest.mark.own_store
def test_a_second_server_cannot_open_the_store(lab):
    first = lab.server(config())
    second = lab.server(config(store=first.store_path), start=False)

    result = lab.run(*second.arguments)

    assert result.returncode == 1 and "another kvit is using it" in result.stderr
    assert first.shop.post("/v1/receipts", command("order")).status == 202
    assert first.store_path.stat().st_mode & 0o777 == 0o600


@pytest.mark.own_store
def test_a_file_that_is_not_a_store_is_refused_untouched(lab):
    server = lab.server(config(), start=False)
    server.store_path.write_text("somebody's notes\n" * 100)

    result = lab.run(*server.arguments)

    assert result.returncode == 1 and "not a database" in result.stderr
    assert server.store_path.read_text() == "somebody's notes\n" * 100


def test_sigterm_finishes_the_open_attempt_and_answers_those_who_wait(lab):
    rack = lab.emulator(slots=1)
    server = lab.server(config(rack, **PATIENT))
    server.wait_for_slots(1)
    tell(rack, "set", {"offline": True})  # its jobs wait until it is back

    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(server.client().post, "/v1/receipts/batch?wait=60",
                              [command("open"), command("queued")])
        server.wait_for_slots(1, "busy")
        server.signal(signal.SIGTERM)
        wait_until(lambda: "stopping once" in server.log(), "the signal to be heard")
        tell(rack, "set", {"offline": False})
        assert server.wait() == 0
        states = [item["receipt"]["state"] for item in waiting.result().json["items"]]

    assert states == ["done", "queued"]
    assert rack.names() == ["open"]
    server.start()
    assert_formed_once(server, [rack], ["open", "queued"])


def test_an_attempt_left_open_pins_its_slot_in_the_configuration(lab):
    rack, other = lab.emulator(slots=1), lab.emulator(slots=1)
    server = lab.server(config(rack, timeout_ms=300))
    server.wait_for_slots(1)
    tell(rack, "dark", {"mode": "silent"})
    server.wait_for_state(server.shop.post("/v1/receipts", command("doubt")).json["id"], "sent")
    server.wait_for_slots(1, "offline")
    assert 'slot "rack1/1" has a receipt in doubt' in reload_and_wait(server, config(other))
    server.stop()

    server.configure(config(other))
    result = lab.run(*server.arguments)
    assert result.returncode == 1 and 'slot "rack1/1" has a receipt in doubt' in result.stderr

    tell(rack, "dark", {"mode": "off"})
    server.configure(config(rack))
    server.start()
    assert_formed_once(server, [rack, other], ["doubt"])


def test_a_reload_mends_a_slot_that_has_a_receipt_in_doubt(lab):
    rack = lab.emulator(slots=1)
    server = lab.server(config(rack, timeout_ms=600_000))
    server.wait_for_slots(1)
    tell(rack, "arm", {"error_with_document": 1})
    tell(rack, "faults", {"read_error": 1})
    server.shop.post("/v1/receipts", command("doubt")).ok()
    server.wait_for_slots(1, "offline")

    # From here on the old settings wait ten minutes for an answer, and only new ones ask again.
    tell(rack, "dark", {"mode": "silent"})
    time.sleep(1)
    reload_and_wait(server, config(rack, timeout_ms=300))
    tell(rack, "calm")
    tell(rack, "dark", {"mode": "off"})

    assert_formed_once(server, [rack], ["doubt"])


def test_a_reload_changes_tokens_and_a_bad_one_changes_nothing(lab):
    server = lab.server(config())
    server.shop.post("/v1/receipts", command("order")).ok()
    fresh = "a-fresh-token-for-the-shop"
    renamed = config(account={"token": fresh, "pools": ["renamed"]})
    renamed['pool "renamed"'] = renamed.pop('pool "main"')

    for bad, cause in [(config(account={"token": "short"}), "token"),
                       (renamed, "cannot be dropped or renamed"),
                       (config(listen="127.0.0.1:1"), "restart")]:
        line = reload_and_wait(server, bad)
        assert "not reloaded" in line and cause in line
        assert server.shop.get("/v1/status").status == 200

    reload_and_wait(server, config(account={"token": None, "tokens": [SHOP_TOKEN, fresh]}))
    assert [server.client(token).get("/v1/status").status for token in (SHOP_TOKEN, fresh)] == [
        200, 200]
    reload_and_wait(server, config(account={"token": fresh}))
    assert server.shop.get("/v1/status").status == 401


def test_slots_come_and_go_by_reload_in_the_middle_of_work(lab):
    racks = [lab.emulator(slots=4, delay_ms=40) for _ in range(2)]
    server = lab.server(config(*racks))
    ids = [f"order-{n}" for n in range(400)]
    server.shop.post("/v1/receipts/batch", [command(each) for each in ids]).ok()

    for step, kept in enumerate([["rack1/1-4"], ["rack2/1-2"], ["rack1/2-3", "rack2/1-4"]] * 2):
        done = server.counts()["receipts"]["done"]
        settings = config(*racks, timeout_ms=5000 + step, pool={"slots": kept})
        assert "not reloaded" not in reload_and_wait(server, settings)
        wait_until(lambda: server.counts()["receipts"]["done"] >= min(done + 10, len(ids)))

    assert_formed_once(server, racks, ids)
    assert list(slots(server)) == ["rack1/2", "rack1/3"] + [f"rack2/{n}" for n in range(1, 5)]


def test_a_renamed_device_keeps_its_drives_ledgers(lab):
    rack = lab.emulator(slots=1)
    server = lab.server(config(rack))
    server.shop.post("/v1/receipts?wait=60", command("order")).ok()
    server.signal(signal.SIGINT)
    assert server.wait() == 0
    tell(rack, "foreign", {"total": 777})

    settings = config(rack, pool={"slots": ["renamed/1"]})
    settings['device "renamed"'] = settings.pop('device "rack1"')
    server.configure(settings)
    server.start()

    server.wait_for_slots(1, "blocked")
    assert slots(server)["renamed/1"]["reason"] == "foreign_document"
