import random

import pytest
from starlette.applications import Starlette
from starlette.testclient import TestClient

from dashboard.serving import screening_api
from engine.store import Ledger
from engine.watch import make_token, prepare_screening, revoke_token, screen
from tests.builders import make_workspace, transfer
from tests.run_builder import make_run
from tests.watch.world import PEOPLE, today

SANCTIONED = "0x098B716B8Aaf21512996dC57EB0615e2383E2f96"  # On the shipped OFAC list.


def risks(workspace, *accounts):
    return [answer["risk"] for answer in screen(workspace, accounts)]


def test_each_kind_of_account_gets_its_risk(world):
    world.add([today("thief", "mule", 1500), today("mule", "second", 1500, 5), today("personb", "banned")])
    make_run(world.workspace, {"personc": 0.9})
    expected = {
        **dict.fromkeys(["thief", "banned", "mule", "personc", SANCTIONED], "high"),
        **dict.fromkeys(["watched", "second", "personb"], "medium"),
        **dict.fromkeys(["persona", "shop", "robbed", "bigexchange"], "low"),
        **dict.fromkeys(["nobody", "0x" + "12" * 20], "unknown"),
    }

    answers = screen(world.workspace, [*expected, "thief"])

    assert [answer["risk"] for answer in answers] == [*expected.values(), "high"]
    by_account = {answer["account"]: answer for answer in answers}
    assert (by_account["bigexchange"]["name"], by_account["robbed"]["role"]) == ("Big Exchange", "victim")
    assert by_account["second"]["exposure"]["received"] == {"direct": 0, "indirect": 1}
    assert by_account[SANCTIONED.lower()]["sanctioned"]
    prepare_screening(world.workspace)
    assert screen(world.workspace, [*expected, "thief"]) == answers
    assert answers[0]["data_until"] == "2024-04-10T00:05:00+00:00"


def test_a_lists_suspect_is_not_low_until_it_is_cleared(world):
    tags = [{"account": name, "category": "suspicious"} for name in ("persona", "absent")]
    world.add([today("persona", "shop")], tags=tags)
    assert risks(world.workspace, "persona", "absent") == ["medium", "medium"]
    world.book.give_verdict("persona", "cleared")
    assert risks(world.workspace, "persona") == ["low"]


def test_dust_a_service_and_a_later_theft_expose_nobody(world):
    world.add(
        [
            today("thief", "persona", 0.0001),
            today("thief", "dusted", 0.0001),
            today("bigexchange", "personb", 9000),
            today("personc", "persond", 4000),
            today("thief", "personc", 2000, 5),
        ]
    )

    assert risks(world.workspace, "persona", "personb", "persond", "dusted") == ["low"] * 3 + ["unknown"]


def test_a_verdict_settles_the_risk_and_its_reason_stays_private(world):
    world.add([today("thief", "mule", 1500)])
    prepare_screening(world.workspace)
    world.book.give_verdict("mule", "cleared", "Our informant")

    (answer,) = screen(world.workspace, "mule")

    assert answer["risk"] == "low" and "informant" not in str(answer)


def test_work_on_a_case_leaves_the_prepared_answers_in_force(world, monkeypatch):
    world.add([today("thief", "mule", 1500)])
    prepare_screening(world.workspace)
    expected = screen(world.workspace, "mule")
    world.book.open_case("Theft", ["thief"])

    monkeypatch.setattr(Ledger, "legs", lambda *_, **__: pytest.fail("A history was read."))
    assert screen(world.workspace, "mule") == expected


@pytest.mark.parametrize("seed", range(3))
def test_exposure_matches_a_plain_count_alone_or_in_a_crowd(tmp_path, seed):
    chance, names = random.Random(seed), ["thief", *PEOPLE]
    rows = [transfer(*chance.sample(names, 2), chance.randint(50, 150), minute) for minute in range(40)]
    workspace = make_workspace(tmp_path / "ws", rows, {"thief": 1})

    def share_of(account, rows, worth):
        received = [row for row in rows if row["receiver"] == account]
        return sum(row["amount"] * worth(row) for row in received) / (
            sum(row["amount"] for row in received) or 1
        )

    def direct(row):
        return row["sender"] == "thief"

    def indirect(row):
        return 0 if direct(row) else share_of(row["sender"], rows[: rows.index(row)], direct)

    answers = screen(workspace, PEOPLE)
    assert answers[:2] == screen(workspace, PEOPLE[0]) + screen(workspace, PEOPLE[1])
    for person, answer in zip(PEOPLE, answers, strict=True):
        expected = {worth.__name__: share_of(person, rows, worth) for worth in (direct, indirect)}
        assert answer["exposure"]["received"] == pytest.approx(expected, abs=1e-4)


@pytest.fixture
def api(world, monkeypatch):
    monkeypatch.setenv("LEDGERHOUND_WORKSPACE", str(world.workspace.root))
    return TestClient(Starlette(routes=screening_api.ROUTES))


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def test_the_endpoint_is_off_until_a_token_is_made_and_then_needs_it(api, world):
    def status(token):
        return api.get("/api/screen?account=thief", headers=bearer(token)).status_code

    assert status("") == 404
    replaced, token = make_token(world.workspace), make_token(world.workspace)
    assert [status(each) for each in ("", replaced, token)] == [401, 401, 200]
    assert api.post("/api/screen", json={"accounts": ["thief"]}).status_code == 401
    revoke_token(world.workspace)
    assert status(token) == 404


def test_answers_fit_the_description(api, world):
    jsonschema = pytest.importorskip("jsonschema")
    api.headers.update(bearer(make_token(world.workspace)))
    description, asked = api.get("/api/openapi.json").json(), ["thief", "nobody", "bigexchange", "robbed"]

    answers = api.post("/api/screen", json={"accounts": asked}).json()

    assert answers == screen(world.workspace, asked)
    for answer in answers:
        jsonschema.validate(answer, description | {"$ref": "#/components/schemas/Answer"})
        assert list(answer) == description["components"]["schemas"]["Answer"]["required"]
    assert description["components"]["schemas"]["Accounts"]["maxItems"] == screening_api.MOST_ACCOUNTS


def test_a_request_that_is_too_large_or_malformed_is_refused(api, world):
    api.headers.update(bearer(make_token(world.workspace)))
    bodies = [
        b"",
        b"[]",
        b'{"accounts": "thief"}',
        b'{"accounts": [1]}',
        b'{"accounts": ["\\ud800"]}',
        b"[" * 9999,
    ]

    assert {api.post("/api/screen", content=body).status_code for body in bodies} == {400}
    assert api.post("/api/screen", json={"accounts": ["a"] * 10_001}).status_code == 413
    assert api.post("/api/screen", content=iter([b" " * 1_500_000] * 2)).status_code == 413
