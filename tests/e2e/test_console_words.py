"""The console has words, in each language, for all that it says and all that the server sends."""

import json
import re

import pytest

from harness import ROOT

WEB = ROOT / "src" / "console" / "web"
WORDS = {code: json.loads((WEB / "words" / f"{code}.json").read_text(encoding="utf-8"))
         for code in ("en", "ru")}
PLURAL_FORMS = {"en": {"one", "other"}, "ru": {"one", "few", "many"}}
SCRIPTS = "\n".join(path.read_text(encoding="utf-8") for path in WEB.rglob("*.js"))
SCHEMAS = json.loads((ROOT / "src/api/openapi.json").read_text())["components"]["schemas"]


def found(pattern, *globs):
    matches = {match for glob in globs for path in (ROOT / "src").glob(glob)
               for match in re.findall(pattern, path.read_text(encoding="utf-8"))}
    assert matches, f"nothing in {globs} matches {pattern}"
    return matches


def listed(schema, *path):
    """The words of a member, wherever allOf has put it."""
    node = SCHEMAS[schema]
    for key in path:
        [node] = [part["properties"][key] for part in [node, *node.get("allOf", [])]
                  if key in part.get("properties", {})]
    return set(node.get("items", node)["enum"])


def forms(entry):
    return list(entry.values()) if isinstance(entry, dict) else [entry]


REASONS = listed("Reason") | listed("ReceiptInFull", "waiting", "reason")
OFFERS = {(kind.lower(), action.lower())
          for kind, action in found(r"\{REASON_(\w+), ACTION_(\w+),", "core/review.c")}

FAMILIES = {
    "reason": REASONS,
    "meaning": REASONS,
    "consequence": {f"{kind}.{action}" for kind, action in OFFERS},
    "state": listed("State"),
    "change": listed("State"),
    "operation": listed("Operation"),
    "slot": listed("Slot", "state"),
    "service": listed("Drive", "state"),
    "warning": listed("DriveHealth", "warnings") | {"unread", "clock"},
    "source": listed("Source", "state"),
    "subscription": listed("Subscription", "state"),
    "way": listed("Source", "type") | listed("Subscription", "type"),
    "difference": listed("Difference", "difference"),
    "node": listed("Node", "state"),
    "fate": found(r'\[POSTING_\w+\] = "(\w+)"', "console/views.c"),
    "payment": found(r'\{TAG_\w+, AS_MONEY, "(\w+)"', "console/paper.c")
    - {"total", "price", "sum"},
    "vat": {str(n + 1) for n in range(len(listed("Vat", "type")))},
    "tax": {str(1 << n) for n in range(len(listed("Company", "sno")))},
    "method": {str(n + 1) for n in range(len(listed("Item", "payment_method")))},

    # Those of reviews, and whatever else the audit trail may hold.
    "action": listed("Action") | listed("SlotOrder", "action") | {"assign"}
    | found(r'\.action = "(\w+)"', "store/*.c")
    | {f"{name.lower()}_subscription"
       for name in found(r"STEER_(\w+),(?: +/\*.*)?\n", "store/subscriptions.h") - {"COUNT"}},
}


def test_both_languages_have_every_key_with_the_same_blanks():
    assert set(WORDS["en"]) == set(WORDS["ru"])
    for key in WORDS["en"]:
        texts = forms(WORDS["en"][key]) + forms(WORDS["ru"][key])
        assert all(texts), key
        assert len({frozenset(re.findall(r"\{\w+\}", text)) for text in texts}) == 1, key


@pytest.mark.parametrize("code", WORDS)
def test_a_text_with_a_count_has_each_plural_form(code):
    plurals = [set(entry) for entry in WORDS[code].values() if isinstance(entry, dict)]
    assert plurals and all(each == PLURAL_FORMS[code] for each in plurals)


def test_russian_is_not_left_in_english():
    assert {key for key, entry in WORDS["ru"].items()
            if not all(re.search("[а-яё]", text, re.I) for text in forms(entry))} == {
        "review.number", "way.amqp", "way.kafka"}


@pytest.mark.parametrize("family", FAMILIES)
def test_each_word_of_the_servers_is_translated_and_no_other(family):
    assert {key.removeprefix(f"{family}.") for key in WORDS["en"]
            if key.startswith(f"{family}.")} == FAMILIES[family]


def test_each_kind_of_review_with_an_action_has_advice():
    assert {f"advice.{kind}" for kind, _ in OFFERS} <= set(WORDS["en"])


def test_the_scripts_ask_for_the_keys_that_there_are():
    named = set(re.findall(r"'([a-z]+\.[a-z_.]+)'", SCRIPTS)) | set(
        re.findall(r"\bt\('(\w+)'", SCRIPTS))
    built = set(re.findall(r"`(\w+)\.\$\{", SCRIPTS)) | set(FAMILIES)

    assert named - set(WORDS["en"]) == set()
    assert {key for key in set(WORDS["en"]) - named if key.split(".")[0] not in built} == set()
