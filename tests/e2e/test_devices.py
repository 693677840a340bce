"""What both drivers give the owner of a register: the probe, and the wire trace."""

import json
import re
import stat

import pytest

from harness import INN, command, config, render_config
from ledger import tell
from tills import Tills, config_with

# The register is under test here, and the store makes no difference to it.
pytestmark = pytest.mark.own_store

CREDENTIALS = {"user": "kvit", "password": "open-sesame"}


def make(lab, driver, *flags, **device):
    """An emulator of one register, its slot's name, and a configuration."""
    if driver == "atol":
        rack = lab.emulator(*flags, slots=1)
        settings = config(rack)
        settings['device "rack1"'] |= device
        return rack, "rack1/1", settings
    tills = Tills(lab, *flags)
    return tills, "till1", config_with(tills, device={"link": int(driver[-1])} | device)


def probe(lab, settings, slot):
    (lab.directory / "kvit.conf").write_text(render_config(settings))
    result = lab.run("check", "--probe")
    head, *rows = (re.split(r"  +", line) for line in result.stdout.splitlines()[1:])
    return result, dict(zip(head, next(cells for cells in rows if cells[0] == slot)))


@pytest.mark.parametrize("driver", ["atol", "shtrih 1", "shtrih 2"])
def test_the_probe_tells_whether_a_register_will_work_and_forms_nothing(lab, driver):
    rack, slot, settings = make(lab, driver, "--tax-systems", "osn,patent", "--format", "1.05")
    tell(rack, "foreign", {"total": 100})
    tell(rack, "fill", {"last_number": 6})
    tell(rack, "set", {"clock_skew_s": 600})
    documents = rack.journal()

    result, row = probe(lab, settings, slot)
    assert result.returncode == 0
    assert [row[key] for key in ("DRIVE", "INN", "FORMAT", "LAST", "TAGS")] == [
        documents[0]["serial"], INN, "1.05", "6", "read back"]
    assert int(row["CLOCK"].split()[0]) in range(540, 602)
    assert row["RESULT"] == "ok; warning: the clock is wrong"
    assert "  tax systems: osn patent\n" in result.stdout
    assert f"  link: {'ATOL' if driver == 'atol' else 'Shtrih-M, link ' + driver[-1]}" in (
        result.stdout)

    tell(rack, "set", {"error_code": 2})
    tell(rack, "arm", {"read_error": 1})
    result, row = probe(lab, settings, slot)
    assert result.returncode == 1 and "cannot read the archive" in row["RESULT"]

    tell(rack, "shorten")
    result, row = probe(lab, settings, slot)
    assert (result.returncode, row["TAGS"]) == (0, "not kept")
    assert "needs a person" in row["RESULT"]

    settings['pool "main"']["sno"] = "esn"
    result, row = probe(lab, settings, slot)
    assert result.returncode == 1 and "esn, is not registered" in row["RESULT"]
    assert rack.journal() == documents


def test_the_probe_names_the_settings_of_a_shtrih_register_that_matter(lab):
    tills, slot, settings = make(lab, "shtrih 1")
    tell(tills, "set", {"turns_vat_20": True, "prints": True})
    result, _ = probe(lab, settings, slot)
    assert result.returncode == 0
    assert "field 71: VAT 20% would become 22%" in result.stdout
    assert "field 7: paper is on" in result.stdout

    tell(tills, "set", {"vat_by_host": True})
    result, row = probe(lab, settings, slot)
    assert result.returncode == 1 and "a setting" in row["RESULT"]
    assert "field 14: the register would not compute VAT" in result.stdout


SECRETS = ["buyer@example.com", "Ivanova", "500100732259", "79001234567", "Sidorov", "4510 123456",
           "79007654321", "copy@example.com", "shop@example.com", "773173084809"]


def spellings(text):
    return text, text.encode().hex(" ").upper(), text.encode().hex().upper(), text.encode().hex()


@pytest.mark.parametrize("driver", ["atol", "shtrih 1", "shtrih 2"])
def test_the_trace_shows_the_exchange_without_contacts_or_passwords(lab, driver):
    is_atol = driver == "atol"
    flags = [f"--{key}={value}" for key, value in CREDENTIALS.items()] if is_atol else []
    rack, slot, settings = make(lab, driver, *flags, trace_file="wire.log",
                                **CREDENTIALS if is_atol else {"quiet_ms": 60_000})
    server = lab.server(settings)
    body = command("visible-name")
    body["receipt"] |= {"cashier": "Sidorov",
                        "additional_user_props": {"name": "to", "value": "copy@example.com"}}
    body["receipt"]["client"] |= {"name": "Ivanova", "inn": "500100732259", "address": "x" * 250,
                                  "document_code": "21", "document_data": "4510 123456"}
    body["receipt"]["items"][0] |= {
        "agent_info": {"type": "paying_agent", "paying_agent": {"phones": ["+79001234567"]}},
        "supplier_info": {"inn": "773173084809", "name": "Supplier", "phones": ["+79007654321"]}}
    assert server.shop.post("/v1/receipts?wait=30", body).ok()["state"] == "done"
    server.stop()
    assert probe(lab, settings, slot)[1]["TAGS"] == "read back"

    path = lab.directory / "wire.log"
    trace = path.read_text()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert all(re.match(rf"\S+Z {slot} [<>!] ", line) for line in trace.splitlines())
    assert sum(trace.count(each) for each in spellings("visible-name")) >= 2  # sent, and read back
    assert [each for secret in SECRETS for each in spellings(secret) if each in trace] == []
    if is_atol:
        assert "sesame" not in trace
        assert all(json.loads(body) for body in re.findall(r" (\{.*)", trace))
    else:
        requests = re.findall(r" > (?:#\d+ )?[0-9A-F]{2,4} (.{11})", trace)
        assert len(requests) > 50 and set(requests) == {"** ** ** **"}


@pytest.mark.parametrize("driver", ["atol", "shtrih 1"])
def test_a_trace_file_that_cannot_be_written_is_named(lab, driver):
    _, slot, settings = make(lab, driver, trace_file="no/such/folder/wire.log")
    result, row = probe(lab, settings, slot)
    assert result.returncode == 1 and "cannot open the trace_file" in row["RESULT"]
