"""The whole server on Shtrih-M registers: the faults reported from the field, and its settings."""

import itertools
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from cluster import Cluster, wait_for_receipts, wait_for_shares
from harness import command, wait_until
from ledger import assert_formed_once, fired, reviews, slots, tell
from shop import document
from specimens import FORMATS, Maker, place_of_marker
from tills import LINKS, Tills, config_with

# The register is under test here, and the store makes no difference to it.
pytestmark = pytest.mark.own_store

OPEN_SHIFT, SHORT_STATUS, ITEM = 0xE0, 0x10, 0xFF46


class Shop:
    def __init__(self, lab, *flags, link=1, late_ms=50, count=1, pool=None, top=None, **device):
        self.tills = Tills(lab, *flags, slots=count, late_ms=late_ms)
        self.server = lab.server(config_with(self.tills, pool=pool, device={"link": link} | device,
                                             **top or {}))
        self.server.wait_for_slots(count)
        self.names = []

    def post(self, vat="vat22", **more):
        self.names.append(f"order-{len(self.names) + 1}")
        body = command(self.names[-1], **more)
        body["receipt"]["items"][0]["vat"]["type"] = vat
        return self.server.shop.post("/v1/receipts", body).ok()["id"]

    def sell(self, **more):
        return self.server.wait_for_state(self.post(**more))

    def assert_all_formed(self):
        assert_formed_once(self.server, [self.tills], self.names)
        assert {len(receipt["items"]) for receipt in self.tills.receipts()} == {1}


# What is armed, and the settings that go with it.
MISHAPS = {
    "the close is run and its reply lost": ({"reply_lost": 1}, {}),
    "an item is run and its reply lost": ({"reply_lost": 1}, {"aimed_command": ITEM}),
    "the close arrives after the link has dropped": ({"request_late": 1}, {}),
    "an item arrives after the link has dropped": ({"request_late": 1}, {"aimed_command": ITEM}),
    "the paper ends after the close": ({"not_printed": 1}, {}),
    "the register restarts after signing": ({"blocked_with_document": 1}, {}),
    "the register restarts before signing": ({"blocked_without_document": 1}, {}),
    "the archive is refused for a while": ({"reply_lost": 1, "read_refused": 1}, {}),
    "the tags end early": ({"reply_lost": 1, "tags_cut": 2}, {}),
    "number tags are empty": ({"reply_lost": 1, "empty_numbers": 1}, {}),
    "opening a receipt opens only the shift": ({"shift_only": 1}, {}),
    "the drive holds an unfinished document": ({"document_stuck": 1}, {}),
    "an error comes with a document": ({"error_with_document": 1}, {}),
    "an error comes without one": ({"error_without_document": 1}, {}),
    "a success tells of an old document": ({"ready_no_receipt": 1}, {}),
    "a success is cut short": ({"ready_no_result": 1}, {}),
    "a reply is damaged": ({"reply_damaged": 1}, {}),
    "the shift has just expired": ({"shift_expired": 1}, {}),
}


@pytest.mark.parametrize("link", LINKS)
def test_each_mishap_leaves_one_document_and_needs_no_person(lab, link):
    shop = Shop(lab, link=link)
    for mishap, (faults, settings) in MISHAPS.items():
        before = fired(shop.tills)
        tell(shop.tills, "set", {"aimed_command": 0} | settings)
        tell(shop.tills, "arm", faults)
        assert shop.sell()["state"] == "done", mishap
        after = fired(shop.tills)
        assert {name: after[name] - before[name] for name in faults} == faults, mishap
    shop.assert_all_formed()


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("fault, aim", [("stalled", OPEN_SHIFT), ("stalled", 0), ("deaf", 0),
                                        ("deaf", SHORT_STATUS), ("request_late_silent", 0)])
def test_silence_past_the_timeout_blocks_nothing(lab, link, fault, aim):
    # A late request must arrive within the quiet period, even from an emulator that is held up.
    shop = Shop(lab, link=link, late_ms=450, timeout_ms=300,
                quiet_ms=2000 if fault == "request_late_silent" else 300)
    tell(shop.tills, "set", {"aimed_command": aim})
    tell(shop.tills, "arm", {fault: 1})
    tell(shop.tills, "expire_shift")
    shop.sell()
    shop.assert_all_formed()
    assert fired(shop.tills)[fault] == 1


def test_another_commands_reply_under_the_right_number_is_rejected(lab):
    shop = Shop(lab, link=2)
    for aim in (SHORT_STATUS, ITEM, 0):
        tell(shop.tills, "set", {"aimed_command": aim})
        tell(shop.tills, "arm", {"number_skipped": 1})
        shop.sell()
    shop.assert_all_formed()
    assert fired(shop.tills)["number_skipped"] == 3


def test_a_drive_cut_off_from_its_ofd_is_taken_out_and_back(lab):
    shop = Shop(lab)
    tell(shop.tills, "set", {"ofd_silent_days": 30})
    receipt = shop.post()
    wait_until(lambda: "ofd_overdue" in str(slots(shop.server)["till1"]), "the warning")
    assert shop.tills.receipts() == []
    tell(shop.tills, "set", {"ofd_silent_days": 0})
    assert shop.server.wait_for_state(receipt)["state"] == "done"
    assert shop.tills.names() == shop.names


def test_receipts_stay_put_while_every_register_keeps_restarting(lab):
    shop = Shop(lab, count=2, late_ms=3_600_000, timeout_ms=1000)
    tell(shop.tills, "arm", {"blocked_with_document": 1})
    ids = [shop.post() for _ in range(5)]
    wait_until(lambda: fired(shop.tills)["blocked_with_document"] == 2, "both to die")
    shop.server.wait_for_slots(2, "offline")
    ids.append(shop.post())
    states = sorted(shop.server.receipt(each)["state"] for each in ids)
    assert states == ["queued"] * 4 + ["sent"] * 2
    assert len(shop.tills.receipts()) == 2


@pytest.mark.parametrize("link", LINKS)
def test_a_close_that_outlives_a_killed_server_is_outwaited(lab, link):
    shop = Shop(lab, link=link, late_ms=700, quiet_ms=900)
    tell(shop.tills, "arm", {"request_late_silent": 1})
    first = shop.post()
    shop.post()
    wait_until(lambda: fired(shop.tills)["request_late_silent"], "the close to be on its way")
    killed_ms = time.time() * 1000
    shop.server.restart(kill=True)
    shop.assert_all_formed()

    # If the restart is slow, the late close forms the first receipt before the server is back.
    states = [step["state"] for step in shop.server.receipt(first)["history"]]
    sent_anew = shop.tills.receipts()[0 if states.count("sent") > 1 else 1]
    assert sent_anew["end_ms"] >= killed_ms + 900, "there was no quiet period"


def test_a_success_whose_marker_cannot_be_read_back_is_not_trusted(lab):
    shop = Shop(lab, quiet_ms=60_000)
    tell(shop.tills, "arm", {"short_record": 1})
    receipt = shop.server.wait_for_state(shop.post(), "review", "done")
    assert receipt["state"] == "review"
    assert len(shop.tills.receipts()) == 1


@pytest.mark.parametrize("link", LINKS)
def test_the_connection_is_cut_all_along_a_receipts_exchange(lab, link):
    """tests/unit/test_shtrih.c cuts at every byte. So does this, given KVIT_CUT_STEP=1."""
    count, step = 16, int(os.environ.get("KVIT_CUT_STEP", 11))
    shop = Shop(lab, link=link, count=count, quiet_ms=10, top={"backoff_max_ms": 10})

    def sweep(slot):
        """Returns the first position that the exchange did not reach."""
        control, client = lab.client(shop.tills.port), shop.server.client()
        for cuts, position in enumerate(itertools.count(slot * step, count * step)):
            control.post(f"/emulator/set?slot={slot}", {"cut_at": position}).ok()
            name = f"byte-{position}"
            shop.names.append(name)
            receipt = client.post("/v1/receipts?wait=50", command(name, slot=f"till{slot}")).ok()
            assert receipt["state"] == "done"
            if control.get("/emulator/counters", slot=slot).ok()["faults"]["cut"] == cuts:
                return position

    with ThreadPoolExecutor(count) as threads:
        assert min(threads.map(sweep, range(1, count + 1))) > 450
    shop.assert_all_formed()


def shortened(value, size):
    if isinstance(value, dict):
        return {key: shortened(each, size) for key, each in value.items()}
    if isinstance(value, list):
        return [shortened(each, size) for each in value[:2]]
    return value[:size] if isinstance(value, str) else value


def fit_frames(item):
    """Each of an item's tags must fit one frame."""
    for key, size in ("supplier_info", 150), ("agent_info", 24), ("sectoral_item_props", 150):
        if key in item:
            item[key] = shortened(item[key], size)
    for key in {"unknown", "gs1m", "short"} & item.get("mark_code", {}).keys():
        item["mark_code"][key] = item["mark_code"][key][:200]


@pytest.mark.parametrize("version", FORMATS)
def test_every_field_reaches_the_archive(lab, version):
    """With no place for a marker, a success counts only if the archive has all that was sent."""
    maker = Maker(version, "native")
    shop = Shop(lab, "--format", version, count=4, quiet_ms=3_600_000, top={"attempts_max": 1})
    ids = []
    for number, (operation, content, more) in enumerate(maker.commands()):
        for name in ("additional_user_props", "additional_check_props"):
            if place_of_marker(operation, content):
                maker.supply(maker.keys, content, name)
        for item in content.get("items", []):
            fit_frames(item)
        body = document(f"order-{number}", content,
                        "correction" if "correction_info" in content else "receipt", **more)
        ids.append(shop.server.shop.post("/v1/receipts", body | {
            "pool": "main", "operation": operation}).ok()["id"])

    def counts():
        return shop.server.counts()["receipts"]
    wait_until(lambda: counts()["done"] == len(ids) or counts()["failed"] or reviews(shop.server))
    assert counts()["done"] == len(ids) > 200


def test_a_pool_may_mix_drivers_and_links(lab):
    rack, tills = lab.emulator(slots=2), Tills(lab, slots=4, delay_ms=5)
    settings = config_with(tills, rack)
    settings['device "till3"']["link"] = settings['device "till4"']["link"] = 2
    server = lab.server(settings)
    server.wait_for_slots(6)
    for each in (rack, tills):
        tell(each, "faults", {"reply_lost": 0.004, "request_late": 0.004})
        tell(each, "set", {"late_ms": 20})
    tell(tills, "arm", {"reply_lost": 1}, slot=1)  # chance may spare a small share of the work
    names = [f"order-{n}" for n in range(300)]
    server.shop.post("/v1/receipts/batch", [command(name) for name in names]).ok()

    assert_formed_once(server, [rack, tills], names)
    assert {each["slot"] for each in rack.receipts()} == {1, 2}
    assert {each["slot"] for each in tills.receipts()} == {1, 2, 3, 4}
    assert fired(tills)["reply_lost"] > 0


def test_a_frozen_nodes_registers_are_taken_over_in_the_middle_of_receipts(lab, database):
    tills = Tills(lab, slots=4, delay_ms=50)
    settings = config_with(tills)
    settings['device "till3"']["link"] = settings['device "till4"']["link"] = 2
    cluster = Cluster(lab, database.url, settings)
    a, b = cluster.start("ab")

    with cluster.trading() as shops:
        wait_for_receipts(tills)
        a.signal(signal.SIGSTOP)
        wait_for_shares(b, b=4)
        a.signal(signal.SIGCONT)
        wait_for_receipts(tills)

    shops.assert_served(b, tills)
    assert {len(receipt["items"]) for receipt in tills.receipts()} == {1}


def test_a_register_that_turns_20_into_22_forms_no_such_item(lab):
    shop = Shop(lab, top={"attempts_max": 2})
    tell(shop.tills, "set", {"turns_vat_20": True})
    for vat in ("vat20", "vat120"):
        shop.server.wait_for_state(shop.post(vat), "review")
    assert "table 17, field 71" in str(reviews(shop.server))
    assert shop.sell()["state"] == "done"
    tell(shop.tills, "set", {"turns_vat_20": False})
    assert shop.sell(vat="vat20")["state"] == "done"
    assert [each["items"][0]["vat"] for each in shop.tills.receipts()] == [11, 1]


@pytest.mark.parametrize("codes, state", [(None, "failed"), (["vat22=90", "vat122=A0"], "done")])
def test_vat_codes_can_be_overridden_for_a_model(lab, codes, state):
    shop = Shop(lab, vat_codes=codes)
    tell(shop.tills, "set", {"is_nano": True})
    assert [shop.sell(vat=vat)["state"] for vat in ("vat22", "vat122")] == [state] * 2
    assert [each["items"][0]["vat"] for each in shop.tills.receipts()] == (
        [11, 12] if codes else [])


def test_the_emulator_finds_a_long_run_of_free_ports(lab):
    assert Tills(lab, slots=500).first_port + 500 < 20000  # where outgoing connections never are


def test_a_wrong_password_is_named(lab):
    tills = Tills(lab)
    server = lab.server(config_with(tills, device={"password": "31"}))
    wait_until(lambda: "the password is wrong" in str(slots(server)), "the reason")
