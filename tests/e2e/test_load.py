"""The load generator's figures can be believed: the drives formed what it says it posted."""

import json
import subprocess

import pytest

from harness import BINARY, DEADLINE_S, SHOP_TOKEN, config, wait_until

COUNT = 60


@pytest.mark.parametrize("flags, expected", [
    ("", {"sent": 60, "statuses": {"202": 60}}),
    ("--batch 25", {"sent": 3, "statuses": {"200": 3}, "item_statuses": {"202": 60}}),
    ("--repeat 3", {"sent": 180, "statuses": {"202": 60, "200": 120}}),
    ("--atol v4 --login shop", {"sent": 60, "statuses": {"200": 60}}),
    ("--atol v5 --login shop --repeat 2", {"sent": 120, "statuses": {"200": 60, "400": 60}}),
])
def test_the_generator_posts_what_it_says(lab, flags, expected):
    rack = lab.emulator(slots=8, delay_ms=0)
    server = lab.server(config(rack))
    accepted = lab.directory / "accepted.txt"

    report = json.loads(subprocess.check_output(
        [BINARY.with_name("kvit-load"), "--url", server.url, "--token", SHOP_TOKEN, "--seed", "1",
         "--count", str(COUNT), "--connections", "4", "--items", "3", "--accepted", accepted,
         *flags.split()], timeout=DEADLINE_S))

    assert report == report | expected | {"accepted": COUNT, "unanswered": 0}
    wait_until(lambda: server.counts()["receipts"]["done"] == COUNT, "every receipt to be done")
    assert sum(server.counts()["receipts"].values()) == COUNT
    # The first item's name ends with the external id.
    assert sorted(name.split()[-1] for name in rack.names()) == sorted(accepted.read_text().split())
    assert [len(receipt["items"]) for receipt in rack.receipts()] == [3] * COUNT
