"""Holds what the server reports against what the emulator's drives really formed."""

from harness import wait_until


def all_receipts(client, **query):
    receipts, after = [], ""
    while after is not None:
        page = client.get("/v1/receipts", limit=1000, after=after, **query).ok()
        receipts += page["items"]
        after = page["next"]
    return receipts


def slots(server):
    return {slot["name"]: slot for slot in server.operator.get("/v1/slots").ok()["items"]}


def reviews(server):
    return server.operator.get("/v1/reviews").ok()["items"]


def resolve(server, review, action, **more):
    return server.operator.post(f"/v1/reviews/{review['id']}/resolve",
                                {"action": action, "comment": "looked into it", **more})


def tell(rack, action, body=None, slot=None):
    rack.api.post(f"/emulator/{action}" + (f"?slot={slot}" if slot else ""), body or {}).ok()


def fired(rack):
    return rack.api.get("/emulator/counters").ok()["faults"]


def assert_formed_once(server, racks, external_ids, deadline_s=60):
    """Each is done, has one document, and reports that document's own attributes."""
    wait_until(lambda: server.counts()["receipts"]["done"] >= len(external_ids),
               "every receipt to be done", deadline_s)
    formed = [document for rack in racks for document in rack.receipts()]
    assert sorted(document["items"][0]["name"] for document in formed) == sorted(external_ids)

    truth = {document["items"][0]["name"]:
             [document[key] for key in ("serial", "number", "sign", "shift", "number_in_shift",
                                        "total", "user_attribute")] for document in formed}
    reported = {receipt["external_id"]:
                [receipt["document"][key] for key in (
                    "fn_number", "fiscal_document_number", "fiscal_document_attribute",
                    "shift_number", "fiscal_receipt_number")]
                + [receipt["document"]["total"] * 100, receipt["id"].replace("-", "")[:16]]
                for receipt in all_receipts(server.shop)}
    assert reported == truth
    assert reviews(server) == []
