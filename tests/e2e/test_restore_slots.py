"""A restored pool must see the drive of each slot, so none can leave the configuration unseen."""

from duty import BRISK, await_slot, kvit, order
from harness import config, wait_until
from ledger import slots, tell
from test_restore import release, restore


def test_a_slot_whose_drive_is_unknown_stays_until_it_is_read_or_retired(lab):
    rack = lab.emulator(slots=2)
    tell(rack, "set", {"disconnected": True}, slot=2)
    server = lab.server(config(rack, **BRISK))
    await_slot(server, state="ready")
    kvit(server, "backup", "backup.db")
    restore(server, rack)
    fewer = config(rack, pool={"slots": ["rack1/1"]}, **BRISK)

    server.reload(fewer)

    wait_until(lambda: 'slot "rack1/2" may have a drive' in server.log(), "the refusal")
    assert order(server, "retire", "rack1/2") == [200]
    server.reload(fewer)
    wait_until(lambda: list(slots(server)) == ["rack1/1"], "the slot to go")
    release(server)
