#!/usr/bin/python3
"""A shop that can be killed at any moment without losing or doubling a receipt or its result.

    shop.py order ID ITEM PRICE EMAIL    saves an order, and with it the command for its receipt
    shop.py follow                       applies kvit's events to the orders, until it is stopped

$SHOP_DATABASE is its PostgreSQL URL. `follow` also needs $KVIT_URL and the account's $KVIT_TOKEN.
"""

import json
import os
import sys
import time
import urllib.parse
import urllib.request
from decimal import Decimal
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError

import psycopg2

POOL = "main"
WAIT_S = 30
SCHEMA_VERSION = 1
FINAL_STATES = ("done", "failed", "cancelled")

Json = dict[str, Any]


def command_for(order_id: str, item: str, price: Decimal, email: str) -> Json:
    """The order's id is the receipt's key, so however often this is sent, one receipt is formed."""
    amount = float(price)  # its shortest text is the same decimal
    return {"pool": POOL, "external_id": order_id, "operation": "sell",
            "receipt": {"client": {"email": email},
                        "items": [{"name": item, "price": amount, "quantity": 1,
                                   "vat": {"type": "vat22"}}],
                        "payments": [{"type": 1, "sum": amount}]}}


def place_order(database: Any, order_id: str, item: str, price: Decimal, email: str) -> None:
    """One transaction: there is never an order without its command, nor the reverse."""
    with database, database.cursor() as sql:
        sql.execute("insert into orders (id, item, price, email) values (%s, %s, %s, %s)"
                    " on conflict do nothing", (order_id, item, price, email))
        if sql.rowcount == 1:
            sql.execute("insert into kvit_outbox (command) values (%s)",
                        (json.dumps(command_for(order_id, item, price, email)),))


def apply_event(sql: Any, event: Json) -> None:
    """In the caller's transaction. It would serve a webhook or a broker's consumer just as well."""
    if event["schemaversion"] != SCHEMA_VERSION:
        raise SystemExit(f"event {event['id']} has a schemaversion that this shop does not know")
    sql.execute("insert into inbox (event_id) values (%s) on conflict do nothing", (event["id"],))
    data = event["data"]
    if sql.rowcount == 0 or data.get("pool") != POOL:
        return
    if event["type"] == "kvit.command.rejected":
        # It has no receipt, so it takes no version: an operator may yet correct it.
        sql.execute("update orders set fiscal_state = 'rejected', fiscal_detail = %s"
                    " where id = %s and fiscal_version = 0",
                    (data["error"]["detail"], data.get("external_id")))
    elif event["type"].startswith("kvit.receipt."):
        detail = data.get("document", {}).get("qr") or data.get("error", {}).get("detail")
        # A restored kvit counts versions on from its backup's, so a final state wins at any.
        sql.execute("update orders set fiscal_state = %(state)s, fiscal_detail = %(detail)s,"
                    " fiscal_version = %(version)s where id = %(id)s"
                    " and (fiscal_state in %(final)s, fiscal_version)"
                    " < (%(state)s in %(final)s, %(version)s)",
                    {"id": data["external_id"], "state": data["state"], "detail": detail,
                     "version": event["entityversion"], "final": FINAL_STATES})


def read_feed(position: str) -> Json:
    query = urllib.parse.urlencode({"after": position, "wait": WAIT_S})
    request = urllib.request.Request(
        f"{os.environ['KVIT_URL']}/v1/events?{query}",
        headers={"Authorization": f"Bearer {os.environ['KVIT_TOKEN']}"})
    try:
        with urllib.request.urlopen(request, timeout=2 * WAIT_S) as reply:
            page: Json = json.load(reply)
            return page
    except (OSError, HTTPException) as error:
        print(f"cannot read the feed: {error}", file=sys.stderr)
        time.sleep(1)
        # After a restore or pruning the position is gone. The inbox makes it safe to start over.
        is_gone = isinstance(error, HTTPError) and error.code == 410
        return {"items": [], "next": "" if is_gone else position}


def follow(database: Any) -> None:
    with database, database.cursor() as sql:
        sql.execute("select position from feed")
        [position] = sql.fetchone()
    while True:
        page = read_feed(position)
        position = page["next"]
        # Saving the position is the acknowledgement, so it commits with the events' effects.
        with database, database.cursor() as sql:
            for event in page["items"]:
                apply_event(sql, event)
            sql.execute("update feed set position = %s", (position,))


def main() -> None:
    match sys.argv[1:]:
        case ["order", order_id, item, price, email]:
            place_order(psycopg2.connect(os.environ["SHOP_DATABASE"]), order_id, item,
                        Decimal(price), email)
        case ["follow"]:
            follow(psycopg2.connect(os.environ["SHOP_DATABASE"]))
        case _:
            raise SystemExit(__doc__)


if __name__ == "__main__":
    main()
