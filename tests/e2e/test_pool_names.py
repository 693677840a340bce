"""kvit pool rename and retire: whatever becomes of a pool's name, its keys are never forgotten."""

from harness import INN, command, config, wait_until
from ledger import all_receipts, tell

OTHER_INN = "123456789047"


def pools(*racks, **slots):
    """A configuration with a pool for each keyword, which gives its slots."""
    settings = config(*racks, account={"pools": list(slots)})
    usual = settings.pop('pool "main"')
    return settings | {f'pool "{name}"': usual | {"slots": own} for name, own in slots.items()}


def kvit(lab, server, *arguments, status=1):
    result = lab.run(*arguments, "--config", server.config_path)
    assert result.returncode == status, result
    return result.stderr


def refusal(lab, server, settings):
    server.configure(settings)
    return kvit(lab, server, "serve")


def post(server, key, pool, **more):
    return server.shop.post("/v1/receipts", command(key, pool, **more))


def tables_that_name(server, pool):
    catalogue = ("SELECT table_name FROM information_schema.columns WHERE column_name = 'pool'"
                 if server.database else "SELECT t.name FROM sqlite_schema t,"
                 " pragma_table_info(t.name) c WHERE t.type = 'table' AND c.name = 'pool'")
    return {table: bool(server.sql(f"SELECT 1 FROM {table} WHERE pool = '{pool}'"))
            for table, in server.sql(catalogue) if table != "rejection_events"}


def test_a_renamed_pool_keeps_its_ids_and_its_open_work(lab):
    rack = lab.emulator(slots=1)
    server = lab.server(pools(rack, main=["rack1/1"]))
    formed = server.wait_for_state(post(server, "formed", "main").json["id"])
    wait_until(lambda: server.sql("SELECT 1 FROM totals"), "the receipt to be folded")
    server.stop()
    tell(rack, "set", {"disconnected": True})
    server.start()
    for key, more in [("plain", {}), ("pinned", {"slot": "rack1/1"}), ("after", {"after": "late"})]:
        assert post(server, key, "main", **more).status == 202
    assert "another kvit is using" in kvit(lab, server, "pool", "rename", "main", "first")
    server.stop()
    assert "`kvit pool rename main NEW`" in refusal(lab, server, pools(rack, shop=["rack1/1"]))

    kvit(lab, server, "pool", "rename", "main", "first", status=0)
    kvit(lab, server, "pool", "rename", "first", "shop", status=0)

    # A table that is new to this test fails it, until it has rows here and is renamed too.
    assert all(tables_that_name(server, "shop").values())
    assert not any(tables_that_name(server, "main").values())
    tell(rack, "set", {"disconnected": False})
    repeat = post(server.start(), "formed", "shop")
    assert (repeat.status, repeat.json) == (200, repeat.json | {"id": formed["id"], "pool": "shop"})
    [found] = all_receipts(server.shop, external_id="formed")
    assert found["id"] == formed["id"]
    assert post(server, "late", "shop").status == 202
    wait_until(lambda: server.counts("shop")["receipts"]["done"] == 5, "the open work to be done")
    assert rack.names() == ["after", "formed", "late", "pinned", "plain"]


def test_no_name_of_a_pool_ever_goes_to_another(lab):
    server = lab.server(pools(main=[], other=[], unused=[]))
    first = post(server, "order", "main").json["id"]
    post(server, "order", "other").ok()
    server.stop()
    for old, new in [("main", "second"), ("second", "unused")]:
        kvit(lab, server, "pool", "rename", old, new, status=0)

    for name in ("main", "second"):
        reused = pools(other=[], unused=[], **{name: []})
        assert 'renamed to "unused"' in refusal(lab, server, reused)
        assert "stays reserved" in kvit(lab, server, "pool", "rename", "other", name)
    for words, cause in [("rename other unused", "cannot be merged"), ("retire main", "renamed"),
                         ("rename other other", "already"), ("retire absent", "no pool")]:
        assert cause in kvit(lab, server, "pool", *words.split())
    for words in ("", "rename other", "retire other more", "rename other a/b", "rename a b c"):
        kvit(lab, server, "pool", *words.split(), status=2)
    assert lab.run("pool", "retire", "main", "--store", "absent.db").returncode == 1
    assert not (lab.directory / "absent.db").exists()

    kvit(lab, server, "pool", "rename", "unused", "main", status=0)
    server.configure(pools(main=[], other=[]))
    repeat = post(server.start(), "order", "main")
    assert (repeat.status, repeat.json["id"]) == (200, first)


def test_a_retired_pool_may_be_dropped_and_knows_its_keys_when_it_returns(lab):
    server = lab.server(pools(main=[], other=[]))
    first = post(server, "order", "main").json["id"]
    server.stop()
    assert "1 unfinished" in kvit(lab, server, "pool", "retire", "main")
    server.start().shop.post("/v1/receipts", {"pool": "main", "external_id": "order",
                                              "operation": "cancel"}).ok()
    server.stop()
    assert "`kvit pool retire main`" in refusal(lab, server, pools(other=[]))

    kvit(lab, server, "pool", "retire", "main", status=0)

    assert post(server.start(), "order", "main").status == 422
    server.stop()
    rebound = pools(main=[], other=[])
    rebound['pool "main"']["inn"] = OTHER_INN
    assert f"receipts of INN {INN}" in refusal(lab, server, rebound)
    server.configure(pools(main=[], other=[]))
    repeat = post(server.start(), "order", "main")
    assert (repeat.status, repeat.json["id"], repeat.json["state"]) == (200, first, "cancelled")
    server.stop()
    assert "`kvit pool retire main`" in refusal(lab, server, pools(other=[]))
