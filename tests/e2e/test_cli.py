"""The commands, as a person or a script runs them."""

import http.server
import json
import os
import re
import shlex
import signal
import socket
import stat
import subprocess
import threading
import time
from contextlib import contextmanager

import pytest

from harness import (BINARY, HOST, INN, OPERATOR_TOKEN, SHOP_TOKEN, Process, command, config,
                     render_config, wait_until)


def as_lines(commands):
    return "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in commands)


def orders(count):
    return [command(f"order-{n}") for n in range(count)]


def wrong_sum(external_id):
    wrong = command(external_id)
    wrong["receipt"]["items"][0]["sum"] = 1
    return wrong


def ask(server, *arguments, stdin=""):
    return server.lab.run(*arguments, "--config", server.config_path, stdin=stdin)


def send(server, commands, *flags):
    return ask(server, "send", "-", *flags, stdin=as_lines(commands))


def statuses(result):
    return [item["status"] for item in json.loads(result.stdout)["items"]]


def row(result, first_cell):
    """The cells of the table's row that starts so."""
    rows = (re.split(r"  +", line) for line in result.stdout.splitlines())
    return next(cells for cells in rows if cells[0] == first_cell)


def write_config(lab, settings):
    (lab.directory / "kvit.conf").write_text(render_config(settings))


@contextmanager
def impostor(lab, status, body, on_request=lambda: None):
    """A server that is not kvit, and gives every request the same answer. Yields its URL."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            on_request()
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

    with http.server.HTTPServer((HOST, lab.port()), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://{HOST}:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture
def rack(lab):
    return lab.emulator(slots=2)


@pytest.fixture
def server(lab, rack):
    return lab.server(config(rack))


@pytest.fixture
def idle_server(lab):
    """Its pool has no slots, so receipts stay queued."""
    return lab.server(config())


# Arguments

@pytest.mark.parametrize("arguments, message", [
    ("", "Usage: kvit COMMAND"),
    ("sned", 'no command "sned"'),
    ("check --prob3", "no option --prob3"),
    ("check -config x", "two dashes"),
    ("check --config", "--config needs a value"),
    ("check --config=", "--config is empty"),
    ("check --probe=1", "--probe takes no value"),
    ("check --config a --config b", "given twice"),
    ("check kvit.conf", "one argument too many"),
    ("send", "name a file"),
    ("send a --wait=soon", "whole number"),
    ("send a --wait --dry-run", "nothing to wait for"),
    ("status order-1", "use --external-id"),
    ("status --pool main", "goes with --external-id"),
    ("demo --seconds 0", "whole number from 1"),
])
def test_a_mistake_in_the_arguments_exits_2(lab, arguments, message):
    result = lab.run(*arguments.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_mistyped_option_does_not_echo_its_value(lab):
    assert "hunter2" not in lab.run("status", "--tokn=hunter2").stderr


def test_output_that_cannot_be_written_is_a_failure(lab):
    with open("/dev/full", "wb") as full:
        assert subprocess.run([BINARY, "--version"], stdout=full).returncode == 1


# init and check

def test_init_writes_a_private_valid_file_once(lab):
    path = lab.directory / "kvit.conf"
    assert lab.run("init").returncode == 0
    text = path.read_text()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert lab.run("check").stdout == "kvit.conf is valid: 1 pool, 1 slot, 1 account\n"

    again = lab.run("init")
    assert again.returncode == 1 and "there already" in again.stderr
    assert path.read_text() == text

    printed = lab.run("init", "--config", "-").stdout
    assert len(set(re.findall(r'token = "([0-9a-f]{48})"', text + printed))) == 4


def test_init_writes_the_store_that_it_is_given(lab):
    assert 'store = "/srv/чеки 100%s.db"' in lab.run(
        "init", "--config", "-", "--store", "/srv/чеки 100%s.db").stdout
    assert lab.run("init", "--store", 'a"b').returncode == 2
    assert not (lab.directory / "kvit.conf").exists()


def test_init_does_not_follow_a_link(lab):
    (lab.directory / "link.conf").symlink_to("elsewhere")
    assert lab.run("init", "--config", "link.conf").returncode == 1
    assert not (lab.directory / "elsewhere").exists()


def test_the_first_configuration_works_with_the_default_emulator(lab):
    """Only the two ports are changed, since the default ones may be in use."""
    rack_address, address = f"{HOST}:{lab.port()}", f"{HOST}:{lab.port()}"
    text = lab.run("init", "--config", "-").stdout
    default_rack = re.search(r'url = "http://(.*)"', text)[1]
    assert default_rack in lab.run("emulate", "--help").stdout
    (lab.directory / "kvit.conf").write_text(
        text.replace(default_rack, rack_address).replace("127.0.0.1:8054", address))
    for arguments, listen in (["emulate", "--listen", rack_address], rack_address), \
                             (["serve"], address):
        Process(lab, arguments[0], arguments, int(listen.split(":")[1])).start()

    assert lab.run("check", "--probe").returncode == 0
    result = lab.run("send", "-", "--wait", stdin=as_lines(orders(1)))
    assert result.returncode == 0 and row(result, "order-0")[3] == "done"


def test_check_names_the_place_of_a_fault(lab):
    (lab.directory / "bad.conf").write_text('# a comment\naccount "a" {\n  token = "hunter2"\n}\n')
    result = lab.run("check", "--config", "bad.conf")
    assert result.returncode == 1
    assert result.stderr.startswith('kvit: bad.conf:3: account "a": token: ')
    assert "hunter2" not in result.stderr
    assert "kvit.conf: No such file" in lab.run("check").stderr


def test_probe_shows_each_drive_and_forms_nothing(lab, rack):
    write_config(lab, config(rack))
    result = lab.run("check", "--probe")
    assert result.returncode == 0
    first, second = row(result, "rack1/1"), row(result, "rack1/2")
    assert (first[1], first[3], first[4], first[6]) == ("main", INN, "1.2", "closed")
    assert first[8:] == ["no receipt", "ok"]
    assert re.fullmatch(r"\d{16}", first[2]) and first[2] != second[2]
    assert rack.journal() == []


def test_probe_reports_each_failure(lab, rack):
    foreign = lab.emulator(slots=1, inn="7707083893")
    absent, silent = lab.emulator(slots=1, start=False), lab.emulator(slots=1, start=False)
    settings = config(rack, foreign, absent, silent)
    settings['device "rack4"']["timeout_ms"] = 200
    settings['pool "main"']["slots"].append("rack1/3")
    write_config(lab, settings)
    with socket.create_server((HOST, silent.port)):
        result = lab.run("check", "--probe")
    assert result.returncode == 1 and "4 of 6 slots failed" in result.stderr
    assert row(result, "rack1/2")[-1] == "ok"
    assert row(result, "rack2/1")[-1] == f"FAILED: the pool's INN is {INN}"
    for slot in "rack1/3", "rack3/1", "rack4/1":
        assert re.fullmatch(r"FAILED: \S.*", row(result, slot)[-1])


def test_probe_finds_one_drive_under_two_addresses(lab, rack):
    settings = config(rack, rack)
    settings['device "rack2"']["url"] = f"http://localhost:{rack.port}"
    write_config(lab, settings)
    result = lab.run("check", "--probe")
    assert result.returncode == 1
    assert "rack1/1 is the same drive" in row(result, "rack2/1")[-1]


# send

def test_send_twice_forms_once(server, rack):
    first = send(server, orders(3), "--wait")
    second = send(server, orders(3), "--wait", "30")
    assert (first.returncode, second.returncode) == (0, 0)
    assert first.stdout.endswith("\n3 accepted\n") and second.stdout.endswith("\n3 repeat\n")
    assert row(first, "order-1")[1:4] == ["accepted", "300.00", "done"]
    assert row(first, "order-1")[2:] == row(second, "order-1")[2:]
    assert rack.names() == ["order-0", "order-1", "order-2"]
    formed = next(each for each in rack.receipts() if each["items"][0]["name"] == "order-1")
    assert row(first, "order-1")[6] == str(formed["number"])


@pytest.mark.parametrize("text, count", [
    (json.dumps(command("a"), indent=2), 1),
    (json.dumps(command("a")), 1),
    (json.dumps(orders(2), indent=2), 2),
    (json.dumps(orders(2)), 2),
    (as_lines(orders(2)).rstrip(), 2),
    ("\ufeff\r\n" + as_lines(orders(2)).replace("\n", " \r\n\r\n"), 2),
], ids=["indented", "compact", "indented-array", "array", "lines", "windows-lines"])
def test_send_reads_each_shape_of_file(lab, idle_server, text, count):
    (lab.directory / "file").write_bytes(text.encode())
    result = ask(idle_server, "send", "--json", "file")
    assert result.returncode == 0 and statuses(result) == [202] * count


def test_send_reads_a_broken_file_whole_and_sends_nothing(lab, idle_server):
    good = as_lines(orders(2))
    for content, message in [
        ((good + '{"pool": ').encode(), "at line 3"),
        ((good + "\n42\n").encode(), "line 4 is not a command"),
        (json.dumps(orders(2), indent=1)[:-1].encode(), "cut short"),
        (b'[{},\n {"a": 1},\n {"a": x}]', "command 3 is not JSON: unexpected character at line 3"),
        (b"[{},]", "command 2 is not a command"),
        (json.dumps([command("a"), "b"]).encode(), "command 2 is not a command"),
        (as_lines([command("a", name="Чай")]).encode("cp1251"), "UTF-8"),
        (good.encode("utf-16"), "save it as UTF-8"),
        (b" \n", "no commands"),
    ]:
        (lab.directory / "file").write_bytes(content)
        result = ask(idle_server, "send", "file")
        assert result.returncode == 1
        assert message in result.stderr and "nothing was sent" in result.stderr
    assert idle_server.counts()["receipts"]["queued"] == 0


def test_send_shows_each_refusal_and_sends_the_rest(idle_server):
    result = send(idle_server, [command("a"), wrong_sum("b"), command("a", price=1), {}])
    assert result.returncode == 1
    assert re.search(r"line 2 \(b\):\n  refused with 422 invalid: .*\n  /receipt/items/0/sum: ",
                     result.stdout)
    assert "line 3 (a):\n  refused with 409" in result.stdout
    assert "line 4 (no external_id):" in result.stdout
    assert result.stdout.endswith("\n1 accepted, 3 refused\n")


def test_send_shows_warnings(idle_server):
    result = send(idle_server, [command("a", name="Чай «Байховый»")])
    assert result.returncode == 0 and "  warning: /receipt/items/0/name: " in result.stdout


def test_a_dry_run_stores_nothing(idle_server):
    result = send(idle_server, [command("a"), wrong_sum("b")], "--dry-run")
    assert result.returncode == 1
    assert result.stdout.endswith("\n1 valid, 1 refused; nothing was stored\n")
    assert idle_server.counts()["receipts"]["queued"] == 0


def test_a_wait_that_runs_out_is_a_failure(idle_server):
    result = send(idle_server, orders(1), "--wait=1")
    assert result.returncode == 1 and "accepted but are not done" in result.stderr
    assert row(result, "order-0")[3] == "queued"


def test_send_splits_a_long_file(idle_server):
    result = ask(idle_server, "send", "-", "--json", stdin=json.dumps(orders(3500)))
    items = json.loads(result.stdout)["items"]
    assert [item["receipt"]["external_id"] for item in items] == [f"order-{n}" for n in range(3500)]
    assert idle_server.counts()["receipts"]["queued"] == 3500


def test_send_reads_an_answer_with_very_many_errors(idle_server):
    unknown_keys = {f"key{n}": 1 for n in range(30)}
    result = send(idle_server, [each | unknown_keys for each in orders(1000)], "--json")
    items = json.loads(result.stdout)["items"]
    assert [len(item["error"]["errors"]) for item in items] == [30] * 1000


@pytest.mark.parametrize("knows_the_limit", [True, False])
def test_send_fits_a_small_body_limit(lab, knows_the_limit):
    server = lab.server(config(max_body_bytes=2000))
    commands = orders(30) + [command("huge", name="x" * 3000), command("last")]
    result = send(server, commands, "--json", *([] if knows_the_limit else ["--url", server.url]))
    assert result.returncode == 1 and statuses(result) == [202] * 30 + [413, 202]


def test_send_keeps_to_the_rate_limit(lab):
    result = send(lab.server(config(account={"rate_per_s": 400})), orders(1100), "--json")
    assert result.returncode == 0 and statuses(result) == [202] * 1100


def test_send_goes_on_as_the_backlog_drains(lab, rack):
    result = send(lab.server(config(rack, account={"backlog_max": 4})), orders(7), "--wait")
    assert result.returncode == 0
    assert rack.names() == [f"order-{n}" for n in range(7)]


def test_slow_refusals_use_up_the_patience_of_send(lab):
    tries = []
    with impostor(lab, 503, b'{"status": 503, "code": "unavailable"}',
                  lambda: tries.append(time.sleep(5))) as url:
        result = lab.run("send", "-", "--json", "--url", url, "--token", "t",
                         stdin=as_lines(orders(1)))
    assert result.returncode == 1 and statuses(result) == [503] and len(tries) <= 2


def test_send_says_when_the_server_is_away(idle_server):
    idle_server.stop()
    result = send(idle_server, orders(2), "--json")
    assert result.returncode == 1 and statuses(result) == [0, 0]
    assert f"cannot reach {idle_server.url}" in result.stderr and "again" in result.stderr


# status and slots

def test_status_counts_receipts_and_slots(server):
    send(server, orders(3), "--wait")
    server.wait_for_slots(2)
    assert row(ask(server, "status"), "main") == ["main", "0", "0", "0", "3", "0", "0", "2 ready"]
    assert json.loads(ask(server, "status", "--json").stdout)["pools"][0]["receipts"]["done"] == 3


def test_status_shows_a_receipt_by_either_id(server):
    external_id = "заказ 1&pool=x/+%"
    receipt = server.shop.post("/v1/receipts?wait=30", command(external_id)).ok()
    result = ask(server, "status", receipt["id"])
    assert row(result, "state") == ["state", "done"]
    assert row(result, "qr") == ["qr", receipt["document"]["qr"]]
    assert [row(result, version)[2] for version in "123"] == ["queued", "sent", "done"]
    assert ask(server, "status", "--external-id", external_id).stdout == result.stdout
    as_json = ask(server, "status", "--external-id", external_id, "--pool", "main", "--json")
    assert json.loads(as_json.stdout)["request"] == command(external_id)


def test_status_says_why_a_receipt_waits(idle_server):
    receipt = idle_server.shop.post("/v1/receipts", command("a")).ok()
    waiting = idle_server.receipt(receipt["id"])["waiting"]
    assert row(ask(idle_server, "status", receipt["id"]), "waiting")[1] == \
        f"{waiting['reason']}: {waiting['detail']}"


def test_status_fails_for_an_unknown_receipt(idle_server):
    for arguments in ["00000000-0000-4000-8000-000000000000"], ["--external-id", "none"]:
        result = ask(idle_server, "status", *arguments)
        assert (result.returncode, result.stdout) == (1, "") and "no receipt" in result.stderr


def test_slots_shows_drives_and_trouble(lab, rack):
    server = lab.server(config(rack, lab.emulator(slots=1, start=False)))
    server.wait_for_slots(2)
    server.wait_for_slots(1, "offline")
    result = ask(server, "slots")
    slots = {slot["name"]: slot for slot in server.operator.get("/v1/slots").ok()["items"]}
    assert row(result, "rack1/2")[1:4] == ["main", "ready", slots["rack1/2"]["fn_number"]]
    assert row(result, "rack2/1")[2] == "offline"
    assert row(result, "rack2/1")[-1].startswith(slots["rack2/1"]["reason"] + ": ")


def test_review_shows_the_evidence_and_takes_a_decision(lab, rack):
    server = lab.server(config(rack, audit_ms=100))
    server.wait_for_slots(2)
    rack.api.post("/emulator/foreign?slot=2", {"total": 777}).ok()
    server.wait_for_slots(1, "blocked")

    assert row(ask(server, "review"), "1")[1:3] == ["foreign_document", "rack1/2"]
    assert "7.77" in ask(server, "review", 1).stdout
    assert ask(server, "review", 2).returncode == 1
    assert ask(server, "review", 1, "--action", "resume").returncode == 2
    refused = ask(server, "review", 1, "--action", "retry", "--comment", "why not")
    assert refused.returncode == 1 and "not among this review" in refused.stderr

    assert ask(server, "review", 1, "--action", "resume", "--comment", "a test").returncode == 0
    server.wait_for_slots(2)
    assert json.loads(ask(server, "review", "--json").stdout) == {"items": []}


def test_slots_reads_every_page(lab):
    server = lab.server(config(lab.emulator(slots=1001, start=False)))
    items = json.loads(ask(server, "slots", "--json").stdout)["items"]
    assert sorted(item["name"] for item in items) == sorted(f"rack1/{n + 1}" for n in range(1001))


# Finding the server

def test_flags_win_over_the_file_and_that_over_the_environment(lab, idle_server):
    right = {"KVIT_URL": idle_server.url, "KVIT_TOKEN": OPERATOR_TOKEN}
    wrong = {"KVIT_URL": f"http://{HOST}:{lab.port()}", "KVIT_TOKEN": "wrong-token"}
    assert "no token" in lab.run("slots").stderr
    assert lab.run("slots", environment=right).returncode == 0
    assert lab.run("slots", "--url", idle_server.url + "/", "--token", OPERATOR_TOKEN,
                   environment=wrong).returncode == 0
    assert lab.run("slots", "--config", idle_server.config_path, environment=wrong).returncode == 0
    assert "(403 forbidden)" in ask(idle_server, "slots", "--token", SHOP_TOKEN).stderr
    assert "(401 unauthorized)" in ask(idle_server, "slots", "--token", "wrong-token").stderr
    assert "line break" in ask(idle_server, "slots", "--token", "a\r\nb: c").stderr

    (lab.directory / "kvit.conf").write_text(idle_server.config_path.read_text())
    assert lab.run("slots").returncode == 0
    assert "cannot reach" in lab.run("slots", environment=wrong).stderr


def test_the_account_follows_the_pool(lab):
    settings = config()
    settings['pool "other"'] = settings['pool "main"']
    settings['account "second"'] = {"token": "second-token-for-tests", "pools": ["other"]}
    server = lab.server(settings)
    assert send(server, [command("a")]).returncode == 0
    assert send(server, [command("a", pool="other")]).returncode == 0
    assert send(server, [command("b", pool="other")], "--account", "shop").returncode == 1
    assert 'no account or operator "x"' in send(server, orders(1), "--account", "x").stderr
    assert "choose one with --pool" in ask(server, "status", "--external-id", "a").stderr
    assert row(ask(server, "status", "--external-id", "a", "--pool", "other"), "pool")[1] == "other"


def test_https_is_verified(lab):
    certificate, key = lab.certificate()
    server = lab.server(config(tls_certificate=certificate, tls_key=key), ca_file=certificate)
    assert ask(server, "status", "--ca-file", certificate).returncode == 0
    untrusting = ask(server, "status")
    assert untrusting.returncode == 1 and "certificate" in untrusting.stderr
    assert "--ca-file" in untrusting.stderr


@pytest.mark.parametrize("name, status, body", [
    (name, status, body) for name in ("status", "slots", "send")
    for status, body in [(200, b"<html>"), (200, b"{}"), (502, b"")]
])
def test_another_kind_of_server_is_noticed(lab, name, status, body):
    with impostor(lab, status, body) as url:
        result = lab.run(name, *["-"] * (name == "send"), "--url", url, "--token", "t",
                         stdin=as_lines(orders(1)))
    assert result.returncode == 1 and "not as kvit does" in result.stderr


def test_text_from_a_server_cannot_steer_the_terminal(lab):
    slots = {"items": [{"name": "a\x1b[2J\n\tb"}], "next": None}
    with impostor(lab, 200, json.dumps(slots).encode()) as url:
        result = lab.run("slots", "--url", url, "--token", "t")
    assert row(result, r"a\x1b[2J\x0a\x09b")[1] == "-"


# demo

def test_the_demo_forms_receipts_and_leaves_nothing(lab):
    temporary = lab.directory / "temporary"
    temporary.mkdir()
    demo = Process(lab, "demo", ["demo", "--listen", f"{HOST}:0"],
                   environment={"TMPDIR": temporary}).start()
    wait_until(lambda: "sample-1 was formed" in demo.log(), "a sample receipt")

    def run_printed(pattern):
        line = re.search(pattern, demo.log(), re.M)[0]
        return subprocess.run(shlex.split(line), env={"PATH": os.environ["PATH"]}, check=True,
                              capture_output=True, text=True).stdout

    first, second = (json.loads(run_printed("^curl .*")) for _ in range(2))
    assert first["state"] == "done" and first["document"] == second["document"]
    assert first["document"]["fn_number"] in run_printed("^.* slots --url .*")
    assert list(temporary.iterdir()) != []
    demo.signal(signal.SIGINT)
    assert demo.wait() == 0
    assert list(temporary.iterdir()) == []


def test_the_demo_can_end_by_itself(lab):
    result = lab.run("demo", "--listen", f"{HOST}:0", "--seconds", "1")
    assert result.returncode == 0 and "curl " in result.stdout


def test_the_demo_says_when_its_port_is_taken(lab):
    temporary = lab.directory / "temporary"
    temporary.mkdir()
    with socket.create_server((HOST, port := lab.port())):
        result = lab.run("demo", "--listen", f"{HOST}:{port}", environment={"TMPDIR": temporary})
    assert result.returncode == 1 and "--listen" in result.stderr
    assert list(temporary.iterdir()) == []
