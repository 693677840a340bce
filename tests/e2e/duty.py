"""What an operator on duty does, and the troubles that call for one."""

from harness import command, config, wait_until
from ledger import fired, resolve, slots, tell

# A short doubt_ms also hurries the watch. An unread drive is given one timeout to fall quiet.
BRISK = {"timeout_ms": 600, "backoff_max_ms": 50, "doubt_ms": 50}
PATIENT = {"timeout_ms": 60000}  # where a slow answer must not be taken for silence
# Only where an outage is awaited: on a slow machine, getting over any fault can take this long.
WATCHFUL = {"outage_ms": 400}


def start(lab, *flags, count=1, delay_ms=0, **settings):
    rack = lab.emulator(*flags, slots=count, delay_ms=delay_ms)
    server = lab.server(config(rack, **BRISK | settings))
    server.wait_for_slots(count)
    return rack, server


def kvit(server, *arguments, status=0):
    """Runs a command against the server, and returns all that it printed."""
    result = server.lab.run(*arguments, "--config", server.config_path)
    assert result.returncode == status, result
    return result.stdout + result.stderr


def send(server, external_id, **more):
    return server.shop.post("/v1/receipts", command(external_id, **more)).ok()


def form(server, external_id, **more):
    receipt = server.shop.post("/v1/receipts?wait=60", command(external_id, **more)).ok()
    assert receipt["state"] == "done", receipt
    return receipt


def listed(server, path, **query):
    return server.operator.get(f"/v1/{path}", limit=1000, **query).ok()["items"]


def await_reviews(server, kind, count, such_that=lambda review: True):
    def found():
        items = [each for each in listed(server, "reviews", kind=kind) if such_that(each)]
        return [items] if len(items) == count else None
    return wait_until(found, f"{count} reviews of {kind}")[0]


def await_review(server, kind, such_that=lambda review: True):
    return await_reviews(server, kind, 1, such_that)[0]


def await_calm(server):
    wait_until(lambda: not listed(server, "reviews"), "every review to close")


def await_slot(server, name="rack1/1", **wanted):
    def found():
        slot = slots(server)[name]
        return slot if wanted.items() <= slot.items() else None
    return wait_until(found, f"{name} to have {wanted}")


def order(server, action, *names):
    """Returns each slot's status."""
    body = {"action": action, "slots": names, "comment": "as planned"}
    return [item["status"] for item in server.operator.post("/v1/slots/orders", body).ok()["items"]]


def numbers(review):
    return [document["fiscal_document_number"] for document in review["evidence"]["documents"]]


def confirm(server, review, number, **more):
    return resolve(server, review, "confirm", document={"fiscal_document_number": number, **more})


def forge(rack, receipt, total=30000, slot=1):
    """Has the drive form a document with that receipt's marker."""
    tell(rack, "foreign", {"total": total, "user_attribute_name": "kvit",
                           "user_attribute": receipt["id"].replace("-", "")[:16]}, slot)


def strand(lab, is_formed, formed_before=0):
    """A server with a receipt in doubt on a dark rack. Returns those three, and the review."""
    rack, server = start(lab, **PATIENT if is_formed else {})
    for n in range(formed_before):
        form(server, f"before-{n}")
    if is_formed:
        tell(rack, "arm", {"reply_silent": 1})
        receipt = send(server, "doubt")
        wait_until(lambda: fired(rack)["reply_silent"] and "doubt" in rack.names())
        server.kill()
        tell(rack, "dark", {"mode": "closing"})
        server.configure(config(rack, **BRISK))
        server.start()
    else:
        tell(rack, "dark", {"mode": "closing"})
        receipt = send(server, "doubt")
    await_slot(server, state="offline")  # a write-off needs that, and the review may come first
    return rack, server, receipt, await_review(server, "doubt")
