"""The console in headless Chromium. Any error or breach of its policy fails the test."""

import re
from contextlib import closing

import pytest
from selenium.webdriver.common.keys import Keys

from browser import DESKTOP, LAPTOP, PHONE, Browser
from duty import (PATIENT, await_calm, await_review, await_reviews, await_slot, forge, form, listed,
                  order, send, start, strand)
from harness import HOST, OPERATOR_TOKEN, SHOP_TOKEN, Process, command, config, wait_until
from ledger import resolve, tell
from receiver import webhook
from test_console_sessions import VIEWER, VIEWER_TOKEN
from ways import Outbox, with_sources

pytestmark = [pytest.mark.own_store, pytest.mark.xdist_group("chromium")]

SECTIONS = ["overview", "reviews", "reviews?view=closed", "receipts", "drives",
            "drives?view=former", "exchange", "nodes", "audit", "reports?from=2000-01-01&split=vat"]


@pytest.fixture(scope="module")
def chromium():
    with closing(Browser()) as browser:
        yield browser


@pytest.fixture
def browser(lab, chromium):
    """It leaves the page before the lab stops the server."""
    chromium.resize(*DESKTOP)
    yield chromium
    chromium.leave()
    assert chromium.unexcused() == []


def expect_refusals(browser, *statuses):
    """Chromium logs each refused request as an error. How many a page makes is up to its timers."""
    browser.excuses += [f"status of {status} " for status in statuses]


def block(lab, count=1, **settings):
    """A server whose slots are each blocked by a foreign receipt."""
    rack, server = start(lab, count=count, audit_ms=100, **PATIENT, **settings)
    tell(rack, "foreign", {"total": 77700})
    return rack, server, await_reviews(server, "foreign_document", count)


def test_signing_in_and_out(lab, browser):
    server = lab.server(config())
    browser.driver.get(server.url)
    for token, refusal in (("не тот токен", "not right"), (SHOP_TOKEN, "a shop's token")):
        browser.submit("#token", token)
        browser.wait_for(refusal)
    expect_refusals(browser, 401, 403)

    browser.sign_in(server)
    browser.driver.refresh()
    browser.wait_for("Nothing needs you")
    assert browser.run("return [document.cookie, localStorage.length]") == ["", 0]

    browser.click("#sign-out")
    browser.one("#token")
    browser.driver.refresh()
    browser.one("#token")


def test_a_session_that_is_replaced_or_ended_elsewhere_is_handled_in_words(lab, browser):
    def sign_in_elsewhere(token):
        """Another tab shares the cookie."""
        return browser.run("""return fetch('console/api/session', {method: 'POST',
            headers: {Authorization: `Bearer ${arguments[0]}`}}).then(reply => reply.json())""",
                           token)

    relief = {'operator "relief"': {"token": "the-token-of-the-relief"}}
    _, server = start(lab, **PATIENT, **relief)
    expect_refusals(browser, 401, 403)
    browser.sign_in(server)
    browser.visit("slots/rack1%2F1")
    sign_in_elsewhere(OPERATOR_TOKEN)
    browser.decide("pause")

    proof = sign_in_elsewhere("the-token-of-the-relief")["proof"]
    browser.decide("resume")
    browser.wait_for("relief", ".operator")
    assert [(each["operator"], each["action"]) for each in listed(server, "audit")] == [
        ("duty", "pause")]

    browser.run("""return fetch('console/api/session',
        {method: 'DELETE', headers: {'Kvit-Proof': arguments[0]}}).then(() => null)""", proof)
    browser.wait_for("Your session has ended")


def test_a_wrong_search_or_address_is_no_dead_end(lab, browser):
    browser.sign_in(lab.server(config()))
    expect_refusals(browser, 400, 404)

    browser.visit("receipts")
    browser.submit("[name=total]", "9" * 30)
    browser.wait_for("One of the conditions is wrong")
    assert browser.one("[aria-invalid]").get_property("value") == "9" * 30

    browser.visit("slots/absent")
    assert browser.texts("h1, .parent") == ["Drives", "absent"]


def test_a_stuck_receipt_leads_to_its_cure(lab, browser):
    _, server, _, review = strand(lab, is_formed=False)
    waiting = send(server, "waiting")
    browser.sign_in(server)

    browser.click("td.lead a[href$='reviews?kind=doubt']")
    browser.one(f"td.lead a[href='#/reviews/{review['id']}']")
    browser.visit(f"receipts/{waiting['id']}")
    browser.click(".notice a[href$='drives?pool=main']")
    browser.wait_for("rack1/1", "td.lead")


def test_finding_a_receipt(lab, browser):
    _, server = start(lab, **PATIENT)
    wanted = form(server, "order-1", price=1234.5, quantity=1)
    form(server, "order-2")
    document = wanted["document"]
    browser.sign_in(server)

    browser.press("/")
    browser.one("#search:focus")
    assert browser.texts("td.lead") == ["order-2", "order-1"]
    for fields in ({"text": "order-1"}, {"total": "1 234,50"}, {"text": document["qr"]},
                   {"drive": document["fn_number"], "number": document["fiscal_document_number"]}):
        browser.run("document.querySelector('details').open = true")
        for name, value in fields.items():
            browser.type(f"[name={name}]", str(value))
        browser.press(Keys.ENTER)
        wait_until(lambda: browser.texts("td.lead") == ["order-1"], fields)
        browser.click(".heading .tools a")
        wait_until(lambda: len(browser.texts("td.lead")) == 2, "the search to be cleared")

    browser.submit("#search", wanted["id"])
    browser.wait_for("TOTAL 1,234.50", ".paper")
    assert str(document["fiscal_document_attribute"]) in browser.texts(".paper")[0]
    assert browser.one(".qr").is_displayed()
    assert browser.texts(".timeline strong") == ["Accepted", "Attempt 1, on", "Formed"]


def test_a_report_keeps_refunds_apart_from_sales(lab, browser):
    _, server = start(lab, **PATIENT)
    serial = form(server, "sale")["document"]["fn_number"]
    form(server, "refund", operation="sell_refund", price=5)
    browser.sign_in(server)

    browser.visit("reports?from=2000-01-01&split=vat&group=drive")
    browser.wait_for("Money in less money out: 290.00")
    assert [" ".join(text.split()) for text in browser.texts("tbody tr")[2:]] == [
        f"{serial} Sale VAT 22% 1 300.00 ₽ 54.10 ₽", f"{serial} Refund VAT 22% 1 10.00 ₽ 1.80 ₽"]


def test_markup_from_a_shop_or_an_operator_is_shown_as_text(lab, browser):
    markup = "<script>document.title='run'</script><img src=x>"
    _, server = start(lab, **PATIENT)
    receipt = form(server, markup, correlation_id=markup)
    server.operator.post("/v1/slots/orders",
                         {"action": "pause", "slots": ["rack1/1"], "comment": markup}).ok()
    browser.sign_in(server)

    for place, selector in ((f"receipts/{receipt['id']}", ".paper .name"), ("receipts", "td.lead"),
                            ("slots/rack1%2F1", "td.lead"), ("audit", "td")):
        browser.visit(place)
        assert markup in browser.texts(selector), place
        assert browser.all("main script, main img") == [] and browser.driver.title != "run"


def test_monday_morning_from_the_overview_to_a_working_slot(lab, browser):
    rack, server, [review] = block(lab)
    waiting = [send(server, f"order-{n}") for n in range(2)]
    browser.sign_in(server)

    browser.wait_for("2 receipts for 600.00 ₽ are stuck", "h1")
    browser.wait_for("No suitable slot is working main INN 1234567894 · shop", "tbody tr")
    browser.click(".task")
    browser.wait_for("777.00 ₽", ".evidence")
    browser.click("#owner [value=duty]")
    browser.wait_for("Assign: duty", ".timeline")
    browser.decide("resume", "the technician's test sale")

    assert [server.wait_for_state(each["id"])["state"] for each in waiting] == ["done"] * 2
    assert [(each["operator"], each["action"], each.get("comment"))
            for each in listed(server, "audit", review=review["id"])] == [
        ("duty", "assign", None), ("duty", "resume", "the technician's test sale")]
    browser.visit("overview")
    browser.wait_for("Nothing needs you", "h1")


def test_a_decision_on_a_review_that_has_changed_is_refused_and_its_comment_kept(lab, browser):
    _, server, [review] = block(lab)
    browser.sign_in(server)
    browser.visit(f"reviews/{review['id']}")
    browser.click("[data-action=resume]")
    browser.type("dialog [name=comment]", "too late")

    resolve(server, review, "resume").ok()
    browser.click("dialog .primary")
    browser.wait_for("The review has changed", "dialog")
    assert browser.one("dialog [name=comment]").get_property("value") == "too late"
    assert browser.all("dialog .primary:focus")
    expect_refusals(browser, 409)


def test_naming_the_document_of_a_duplicate_and_approving_its_repair(lab, browser):
    rack, server = start(lab, **PATIENT)
    tell(rack, "arm", {"run_twice": 1})
    receipt = send(server, "order-1")
    browser.sign_in(server)

    browser.visit(f"reviews/{await_review(server, 'duplicate')['id']}")
    browser.decide("confirm")
    document = server.wait_for_state(receipt["id"])["document"]
    assert document["fiscal_document_number"] == rack.receipts()[0]["number"]

    browser.visit(f"reviews/{await_review(server, 'repair')['id']}")
    browser.click("[data-action=approve]")
    browser.wait_for("order-1 · rack1/1 · 300.00 ₽", "dialog header")
    browser.type("dialog [name=comment]", "the shop agrees")
    browser.confirm()
    await_calm(server)
    assert [(each["operation"], each["total"]) for each in rack.journal() if each["total"]] == [
        ("sell", 30000), ("sell", 30000), ("sell_refund", 30000)]


def test_reconciling_a_drive_and_dismissing_its_differences(lab, browser):
    rack, server = start(lab, **PATIENT)
    number = form(server, "order-1")["document"]["fiscal_document_number"]
    tell(rack, "plant", {"number": number - 1, "total": 9900})
    tell(rack, "plant", {"number": number, "total": 77700})
    browser.sign_in(server)

    browser.visit(f"drives/{listed(server, 'drives')[0]['fn_number']}")
    browser.click("[data-action=reconcile]")
    browser.confirm()
    browser.visit(f"reviews/{await_review(server, 'archive_differs')['id']}")
    browser.wait_for("Only in the archive")
    browser.wait_for("777.00", ".evidence mark")
    browser.decide("dismiss")
    await_calm(server)
    wait_until(lambda: "reconciled_at" in listed(server, "drives")[0])
    browser.visit(f"drives/{listed(server, 'drives')[0]['fn_number']}")
    browser.wait_for(f"through document {number}")


def test_redelivering_one_event_and_then_the_rest_in_bulk(lab, browser, receiver):
    receiver.answer = lambda request: 422
    server = lab.server(config(lab.emulator()) | webhook(receiver))
    receipts = [form(server, f"order-{n}") for n in range(3)]
    await_reviews(server, "undelivered", 3)
    receiver.answer = lambda request: 200
    browser.sign_in(server)

    browser.visit(f"receipts/{receipts[0]['id']}")
    browser.click(".delivery a[href^='#/reviews']")
    browser.wait_for("order-0 Formed Operation Sale Amount 300.00 ₽", ".evidence")
    assert browser.texts("main a[href^='#/receipts']") == ["order-0"]
    browser.decide("redeliver")
    assert [event["subject"] for event in receiver.wait_for(1)] == [receipts[0]["id"]]

    browser.visit("reviews")
    browser.click("thead input")
    browser.wait_for("Selected: 2", ".bulk")
    assert sorted(browser.texts("td.broad")) == ["order-1 · erp main", "order-2 · erp main"]
    browser.decide("redeliver")
    assert {event["subject"] for event in receiver.wait_for(3)} == {each["id"] for each in receipts}
    browser.wait_for("No open reviews")


def test_more_reviews_than_a_page_holds_are_decided_at_once_on_a_phone_or_by_keys(
        lab, browser, receiver):
    receiver.answer = lambda request: 422
    server = lab.server(config(lab.emulator(delay_ms=0), **PATIENT) | webhook(receiver))
    server.shop.post("/v1/receipts/batch", [command(f"order-{n}") for n in range(101)]).ok()
    await_reviews(server, "undelivered", 101)
    browser.resize(*PHONE)
    browser.sign_in(server)

    browser.visit("reviews?kind=undelivered")
    browser.tab_to("thead input")
    browser.press(Keys.SPACE)
    browser.wait_for("Selected: 100", ".bulk")
    browser.tab_to("#every-page", backwards=True)
    browser.press(Keys.ENTER)
    browser.wait_for("Selected: 101", ".bulk")
    browser.decide("discard")
    assert listed(server, "reviews", kind="undelivered") == [] and browser.all(".bulk") == []


def test_correcting_a_rejected_command(lab, browser, database):
    outbox, rack = Outbox(lab, database), lab.emulator()
    server = lab.server(with_sources(outbox, racks=[rack]))
    name = 'Tea, "green": {100 g} \\'
    outbox.send([command("order-1", pool="mian", name=name)])
    browser.sign_in(server)

    browser.visit(f"reviews/{await_review(server, 'command_rejected')['id']}")
    browser.wait_for("There is no such pool.")
    browser.click("[data-action=correct]")
    assert '\n  "pool": "mian",\n' in browser.one("dialog textarea").get_property("value")
    browser.run("const text = document.querySelector('dialog textarea');"
                "text.value = text.value.replace('mian', 'main')")
    browser.confirm()
    browser.wait_for("Corrected by")
    browser.decide("retry")
    wait_until(lambda: rack.names() == [name], "the receipt")


def test_swapping_a_drive_step_by_step(lab, browser):
    rack, server = start(lab, **PATIENT)
    old = form(server, "order-1")["document"]["fn_number"]
    browser.sign_in(server)

    browser.click(".rack .cell")
    browser.decide("retire")
    await_slot(server, state="vacant")
    tell(rack, "swap")
    browser.decide("adopt")
    assert form(server, "order-2")["document"]["fn_number"] != old

    browser.visit("drives?view=former")
    browser.click("td.lead a")
    browser.wait_for(old, "h1")
    assert "order-1" in browser.texts("td.lead")


def test_a_large_rack_is_spread_across_the_map(lab, browser):
    browser.sign_in(lab.server(config(lab.emulator(slots=300, start=False))))
    size = browser.one(".rack").size
    assert len(browser.texts(".rack .cell")) == 300 and size["width"] > size["height"]


def test_a_read_only_operator_is_offered_nothing_to_do(lab, browser):
    _, server, [review] = block(lab, **VIEWER)
    browser.sign_in(server, VIEWER_TOKEN)

    for place in (f"reviews/{review['id']}", "slots/rack1%2F1", "reviews", "drives", "exchange"):
        browser.visit(place)
        assert browser.all("main button:enabled, main [type=checkbox], #owner") == [], place

    # It is the server that refuses.
    browser.visit(f"reviews/{review['id']}")
    browser.run("const button = document.querySelector('[data-action=resume]');"
                "button.disabled = false; button.click()")
    browser.type("dialog [name=comment]", "all the same")
    browser.click("dialog .primary")
    browser.wait_for("You may not do this", "dialog")
    expect_refusals(browser, 403)
    assert listed(server, "audit") == []


def test_a_form_on_another_page_cannot_act_with_the_cookie(lab, browser, receiver):
    _, server = start(lab, **PATIENT)
    browser.sign_in(server)

    # Another port is the same site, so the browser does send the cookie: hence 403, and not 401.
    browser.driver.get(receiver.url)
    browser.run("""const form = Object.assign(document.createElement('form'),
            {method: 'post', enctype: 'text/plain', action: arguments[0]});
        form.append(Object.assign(document.createElement('input'),
            {name: '{"action": "pause", "slots": ["rack1/1"], "comment": "', value: '"}'}));
        document.body.append(form);
        form.submit()""", f"{server.url}/v1/slots/orders")
    wait_until(lambda: any(server.url in each and "403" in each for each in browser.complaints()))
    assert listed(server, "audit") == []
    browser.excuses.append("")  # these pages are not the console


def test_the_keyboard_is_enough_and_a_refresh_keeps_the_focus(lab, browser):
    _, server = start(lab, count=3, **PATIENT)
    browser.sign_in(server)

    browser.visit("overview")  # the same screen under another address
    browser.run("document.querySelector('.rack .cell').focus()")
    browser.press(Keys.ARROW_RIGHT)
    order(server, "pause", "rack1/2")
    browser.one(".rack .cell.idle")
    browser.press(Keys.ENTER)
    browser.wait_for("rack1/2", "h1")

    browser.tab_to(".heading [data-action=resume]")
    browser.press(Keys.ENTER, " ", Keys.TAB, "/", Keys.TAB, Keys.ENTER)
    browser.one("dialog textarea:focus:invalid")  # a space is no comment, and "/" leads nowhere
    browser.press("by keyboard", Keys.TAB, Keys.TAB, Keys.ENTER)
    await_slot(server, "rack1/2", state="ready")
    wait_until(lambda: not browser.all("dialog"), "the dialog to close")

    browser.run("""document.activeElement.dispatchEvent(
        new KeyboardEvent('keydown', {key: '.', code: 'Slash', bubbles: true}))""")  # in Russian
    browser.one("#search:focus")


def test_every_screen_is_sound_empty_and_full_in_each_language_and_width(lab, browser):
    def tour(places):
        for place in places:
            browser.visit(place)
            text, is_too_wide = browser.run("""return [document.body.innerText,
                [...document.querySelectorAll('html, nav, .scroller')].some(
                    each => each.scrollWidth > each.clientWidth)]""")
            assert browser.all("h1") and not is_too_wide, place
            assert not re.search(r"undefined|NaN|null|\[object|\{\w+\}", text), (place, text)

    browser.sign_in(lab.server(config()))
    tour(SECTIONS)

    rack, server = start(lab, count=3, audit_ms=100, **PATIENT)
    done = form(server, "o" * 128, slot="rack1/1")
    forge(rack, done)
    order(server, "retire", "rack1/3")
    waiting = send(server, "waiting", after="absent")
    places = SECTIONS + [
        f"reviews/{await_review(server, 'repair')['id']}", f"receipts/{done['id']}",
        f"receipts/{waiting['id']}", "slots/rack1%2F1", "slots/rack1%2F3",
        f"drives/{done['document']['fn_number']}"]
    browser.resize(*LAPTOP)
    browser.sign_in(server)
    tour(places)
    browser.visit(f"reviews/{await_review(server, 'duplicate')['id']}")
    browser.wait_for("The receipt itself is formed", ".evidence")

    browser.resize(*PHONE)
    browser.click("#theme")
    browser.click("#language")
    browser.driver.refresh()
    browser.wait_for("Обзор", "nav")
    assert browser.run("return document.documentElement.dataset.theme") == "dark"
    tour(places)


def test_a_server_that_goes_away_is_told_of_until_it_is_back(lab, browser):
    server = lab.server(config())
    browser.sign_in(server)
    server.stop()

    browser.run("document.dispatchEvent(new Event('visibilitychange'))")
    browser.wait_for("The server does not answer. What you see is as of", ".notice")
    server.start()
    wait_until(lambda: not browser.all(".notice"), "the page to recover")
    browser.excuses.append("Failed to load resource")


def test_the_demos_mishaps_double_nothing(lab, browser):
    demo = Process(lab, "demo", ["demo", "--listen", f"{HOST}:0"],
                   environment={"TMPDIR": lab.directory}).start()
    browser.driver.get(wait_until(lambda: re.search(r"http\S+#token=\S+", demo.log()))[0])

    def counter(name):
        return int(browser.one(f"#demo-{name} b").text)

    # A document from before the first contact with its drive would be nobody's concern.
    wait_until(lambda: counter("formed"), "the drives to be at work")
    for mishap in ("lose_replies", "darken_rack", "foreign_receipt"):
        browser.click(f"#{mishap}")
    assert "token" not in browser.driver.current_url
    browser.wait_for("Somebody else's document", ".task")
    browser.one(".rack[data-key=rack2] .cell.warn")
    wait_until(lambda: 3 <= counter("formed") < counter("accepted"), "some formed and some stuck")
    assert counter("doubled") == 0
