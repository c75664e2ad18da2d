"""The dashboard's numbers, against the calls behind them and against the rest of the library."""

import html
import json
import random
import re
import shutil
import subprocess
import sys
from contextlib import chdir
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import parse_qsl

import httpx2
import numpy as np
import pytest
import yaml
from clinic import ARMS, call, clinic, settle, simulated, visiting
from dialogues import script, stored
from suites import model, numbered

import earwitness
from earwitness import Project, Selection
from earwitness.demos.timing import CALLS
from earwitness.store import mirror as mirroring
from earwitness.store.columns import NO_ANSWER
from earwitness.web.views import View
from earwitness.workflows import listing
from earwitness.workflows import overview as overviews

ASKS = "C: Can I speak to a real person? / A: What is your name?"
ODD = [
    script(f"A: Hello. / {ASKS} / C: Bye.", id="shouted", agent="FRONT-DESK", tags=["a&b", "c d"]),
    script("T: look_up", id="no-intent", fields={"a=b": 1, "site": ""}),
    script(
        f"A: Hello. / C: My email is ada.byron@example.com. / {ASKS} / C: Bye.",
        id="private",
        started_at="2026-12-20T09:00:00Z",
        agent="front-desk",
        fields={"site": 3, "agent_id": "x1"},
    ),
    *simulated("frozen", 4),
    *simulated("moving", 3),
]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("clinic")), clinic(24, *ODD) as judge:
        earwitness.import_calls([CALLS / "slow-lookup.ogg", CALLS / "slow-lookup.json"])
        earwitness.score()
        with Project() as project:
            stored(script("A: Hello. / C: My bill.", id="unscored"), project=project)
        yield folder, judge


@pytest.fixture
def client(made, tmp_path):
    shutil.copytree(made[0], tmp_path, dirs_exist_ok=True)
    with visiting() as opened:
        yield opened


def links(page):
    for before, address, after, inner in re.findall(
        r'<a ([^>]*?)href="([^"]*)"([^>]*)>(.*?)</a>', page, re.S
    ):
        yield html.unescape(address), before + after, re.sub("<[^>]*>", "", inner)


def total(client, address):
    view = View.of(parse_qsl(address.partition("?")[2]))
    project, mirror = client.app.state.site.now()
    return listing.page(view.selection, view.get("sort"), 99_999, 1, mirror, project).total


def findings(client, name):
    return re.findall(r'action="(/calls/\w+/findings/\w+)"', client.get(f"/calls/{name}").text)


@pytest.mark.parametrize(
    "query",
    [
        "metric=polite&by=agent",
        "metric=polite&by=score:intent",
        "metric=polite&by=agent&agent=x1",
        "metric=polite&by=tag&since=20d",
        "metric=contained&by=field:site&failing=*",
        "metric=reply_gap:p95&by=agent_version",
        "kind=simulation, frozen caller d1&metric=human_request&by=ended_by",
    ],
)
def test_every_count_opens_just_that_many_calls(client, query):
    page, points = client.get(f"/?{query}").text, 0
    opening = [each for each in links(page) if each[0].startswith("/calls?")]
    for address, attributes, text in opening:
        point = re.search(r'from (\d+) calls?"', attributes)
        shown = point or re.fullmatch(r"(?:[A-Za-z ]+ )?(\d+)(?: [a-z ]+| \(a judge.*)?", text)
        if shown and "sort=" not in address * (not point):
            assert total(client, address) == int(shown[1]), (text, address)
            points += bool(point)
    assert points and len(opening) > 20 and "a=b" not in page
    assert f"<h1>{opening[0][2]}</h1>" in client.get(opening[0][0]).text


def test_two_spellings_of_an_agent_are_one_slice(client):
    slices = client.get("/?metric=polite&by=agent").text.partition('"Slices"')[2]
    assert re.findall(r'class="short"><a [^>]*>([^<]*)', slices) == ["front-desk", "(none)"]


def test_an_intent_with_no_answer_is_apart_from_one_not_scored(client):
    slices = client.get("/?metric=polite&by=score:intent").text.partition('"Slices"')[2]
    opened = {text: total(client, at) for at, _, text in links(slices) if text.startswith("(")}
    assert opened == {NO_ANSWER: 1, "(none)": 1}


def test_estimates_are_those_of_summarise(client):
    groups, expected = client.get("/api/scores").json(), earwitness.summarise()
    assert [(g["kind"], g["calls"]) for g in groups] == [(g.kind, g.calls) for g in expected]
    assert {"reply_gap", "dead_air", "intent", "polite", "talk_ratio"} < set(groups[0]["scores"])
    for group, same in zip(groups, expected, strict=True):
        for name, measure in group["scores"].items():
            summary = same.summaries[name]
            assert summary.counts.items() <= measure["counts"].items()
            assert summary.unit == measure["unit"] or not summary.estimates
            assert bool(measure["estimates"]) == bool(summary.estimates)
            for label, found in measure["estimates"].items():
                for part in "estimate", "low", "high", "n":
                    assert found[part] == pytest.approx(getattr(summary.estimates[label], part))
    polite = expected[0].summaries["polite"].estimates["passed"].estimate
    assert f"<b>{100 * polite:.3g}%</b>" in client.get("/").text.partition('id="polite"')[2]


def test_a_number_that_is_0_or_1_is_no_pass_rate(client):
    Path("tally.py").write_text(
        "from earwitness import Score, scorer\n"
        "@scorer()\n"
        "def tags(call):\n"
        "    return Score.of(min(1, len(call.tags)), 'counted')\n"
    )
    Path("earwitness.yaml").write_text("transcriber: off\nscorers: {tags: {use: 'tally:tags'}}")
    earwitness.score(Selection(agent="front-desk"))
    assert list(client.get("/api/scores").json()[0]["scores"]["tags"]["estimates"]) == ["mean"]


def test_kinds_are_never_pooled_and_actions_come_before_judges(client):
    real, moving = (client.get(at).text for at in ("/", "/?kind=simulation, moving caller d1"))
    assert re.search(r"<h1>Real callers <a[^>]*>29 calls", real) and 'id="actions"' not in real
    assert re.search(r"<h1>Moving callers d1 <a[^>]*>3 calls", moving)
    assert moving.index('id="actions"') < moving.index('id="trend"') < moving.index('id="judged"')
    assert "not yet measured" in moving.partition('id="judged"')[2]
    assert all("kind=" in at for at, _, _ in links(real + moving) if at.startswith("/calls?"))


def some_selection(chance):
    now = datetime.now(UTC)
    tests = "polite=fail polite!=ok intent=billing intent!=billing intent>0 reply_gap>900 polite=x"
    tests += " human_request=not_applicable dead_air<=1 resolved=pass resolved=pending"
    choices = {
        "since": [now - timedelta(days) for days in (10, 25)],
        "until": [now - timedelta(days) for days in (0, 15)],
        "agent": ["Front-Desk", "x1", "nobody"],
        "agent_version": ARMS,
        "source": ["demo"],
        "origin": ["production", "simulation"],
        "ended_by": ["caller", "agent"],
        "ended_reason": ["", "hang"],
        "kind": ["production", "simulation, frozen caller d1"],
        "tags": [["weekday"], ["a&b", "c d"]],
        "fields": [{"site": "cork"}, {"site": 3}, {"site": ""}, {"paid": True}, {"planted": "x"}],
        "failing": ["*", "polite", "resolved"],
        "lacks": ["agent", "tag", "ended_by", "field:site", "field:paid", "field:", "score:polite"],
        "words": ["my bill", "byron", "?"],
        "scores": [[each] for each in tests.split()],
    }
    names = chance.sample([*choices, "scores", "scores", "lacks"], chance.randint(1, 3))
    return Selection(**{name: chance.choice(choices[name]) for name in names})


@pytest.mark.parametrize("most_fields", [60, 1])
def test_the_mirror_selects_what_the_database_does(made, request, monkeypatch, most_fields):
    monkeypatch.setattr(mirroring, "MOST_FIELDS", most_fields)
    site, chance = request.getfixturevalue("client").app.state.site, random.Random(most_fields)
    Path("facts.csv").write_text("id,paid,site,resolved\nvisit-1,true,sligo,false\n")
    Path("more.json").write_text(json.dumps([call(n, chance) for n in range(50, 54)]))
    changes = [
        lambda: None,
        lambda: earwitness.import_calls("more.json"),
        lambda: earwitness.import_facts("facts.csv"),
        earwitness.score,
        lambda: earwitness.redact(Selection(words="byron")),
        lambda: earwitness.erase(Selection(tags=["weekend"])),
        lambda: earwitness.import_calls("more.json"),
        lambda: settle(made[1].url, "Be lenient."),
        lambda: earwitness.score(Selection(tags=["weekday"]), rescore=True),
    ]
    for change in changes if most_fields > 1 else changes[1:3]:
        change()
        project, mirror = site.now()
        if site.testing:
            site.testing.join()
        for selection in Selection(), *(some_selection(chance) for _ in range(70)):
            with mirror.current():
                serials = np.flatnonzero(mirror.mask(selection)).tolist()
            ids = project.store.calls.numbered(serials)
            assert {ids[each] for each in serials} == set(project.ids(selection)), selection


@pytest.mark.parametrize("sort", ["", "polite"])
def test_pages_neither_overlap_nor_skip_among_ties(client, sort):
    def rows(**more):
        return client.get("/api/calls", params={"sort": sort} | more).json()["calls"]

    whole = rows()
    assert [each for at in range(0, 40, 7) for each in rows(offset=at, limit=7)] == whole
    values = [each["scores"].get("polite", {}).get("value") for each in whole]
    assert len(whole) == 36 and (
        not sort or values == sorted(values, key=[False, True, None].index)
    )


def test_bad_parameters_are_refused_with_a_cause(client):
    anywhere = "since=soon origin=mars score=polite score=nope=1 score=reply_gap>x failing=nope"
    anywhere += " field=site label=nope=a lacks=nope lacks=score: field=a=1&field=a=2"
    anywhere += " score=reply_gap>" + "9" * 400 + " " + "&".join(f"tag={n}" for n in range(41))
    bad = [f"{at}?{query}" for at in ("/", "/calls", "/api/scores") for query in anywhere.split()]
    bad += [f"/?{q}" for q in ("by=nope", "metric=intent", "metric=polite:p1", "metric=:")]
    bad += [f"/calls?{q}" for q in ("page=-1", "page=99999", "page=²", "sort=nope", "sort=*")]
    bad += [f"/api/calls?{q}" for q in ("limit=0", "offset=x", "tags=a", "sort=*", "sort=%20")]
    bad += [f"/{at}/nope" for at in ("calls", "runs", "judges", "queue", "api/calls", "api/runs")]
    for address in bad:
        reply = client.get(address)
        assert 400 <= reply.status_code < 500, address
        assert re.search(r'role="alert">[^<]{8}|"detail":.{8}', reply.text), address
    odd = 'words=" words=%00 words=* tag=%ff kind=, since=0001-01-01T00:00%2B14:00 until=9999-12-31'
    for query in [*odd.split(), "score=polite=nan", "since=9999d", "label=polite=", "lacks=field:"]:
        assert all(client.get(f"{at}?{query}").status_code < 500 for at in ("/", "/calls")), query


def test_audio_comes_in_ranges_and_not_after_erasure(client):
    address = f"/calls/{earwitness.show('slow-lookup').call.id}/audio"
    whole = client.get(address).content
    for asked, part in ("0-", whole), ("4-99", whole[4:100]), ("44-999999999", whole[44:]):
        reply = client.get(address, headers={"Range": f"bytes={asked}"})
        assert reply.status_code == 206 and reply.content == part
    assert client.get(address, headers={"Range": f"bytes={len(whole)}-"}).status_code == 416
    assert whole.startswith(b"RIFF") and client.get("/calls/visit-1/audio").status_code == 404
    earwitness.erase(Selection(source="demo"))
    assert client.get(address).status_code == 404


def test_a_recording_that_is_gone_is_said_to_be(client):
    with Project() as project:
        project.audio_paths(earwitness.show("slow-lookup").call.recording)[0].unlink()
    assert "missing from the store" in client.get("/calls/slow-lookup/audio").text


def test_confirmed_findings_are_frozen_and_reported_redacted(client):
    slow, slower = findings(client, "slow-lookup")
    for address in slow, slower, *findings(client, "shouted"):
        assert client.post(address, data={"verdict": "confirm"}).status_code == 303
    client.post(slower, data={"verdict": "dismiss"})
    rule = {"verdict": "confirm", "note": "Transfer ada.byron@example.com at once"}
    client.post(findings(client, "private")[0], data=rule)
    assert client.post(slow, data={"verdict": "maybe"}).status_code == 400
    assert client.post(slow + "0", data=rule).status_code == 400
    assert "3 confirmed findings" in client.get("/findings").text
    frozen = client.post("/findings/freeze", data={"suite": "suites/new"}).text
    assert "Froze 2 cases" in frozen and "slow-lookup: this finding" in frozen
    cases = "".join(each.read_text() for each in Path("suites/new").glob("*.yaml"))
    report = client.get("/findings/report.md").text
    assert "human_request" in cases and "Transfer" in cases and "Expected: Transfer" in report
    assert "3 confirmed findings" in report and "byron" not in report + cases


def test_a_dismissed_turn_is_not_frozen_in_place_of_a_confirmed_one(client):
    Path("own.py").write_text(
        "from earwitness import Score, scorer\n"
        "from earwitness.core.score import Finding\n"
        "@scorer()\n"
        "def twice(call):\n"
        "    turns = [each.turn for each in call.supplied.by('agent')]\n"
        "    found = tuple(Finding(note=f'Wrong at {n}', turn=n) for n in turns * 2)\n"
        "    return Score.of(False, 'wrong').model_copy(update={'findings': found})\n"
    )
    Path("earwitness.yaml").write_text("transcriber: off\nscorers: {twice: {use: 'own:twice'}}")
    earwitness.score(Selection(agent="x1"))
    page = client.get("/calls/private").text
    first, last = re.findall(r'Wrong at \d.*?action="([^"]*)"', page, re.S)
    client.post(first, data={"verdict": "dismiss"})
    client.post(last, data={"verdict": "confirm"})
    assert "# 1 confirmed finding\n" in earwitness.bug_report()
    assert "give this finding a rule" in client.post("/findings/freeze").text
    assert not Path("cases").exists()
    client.post(last, data={"verdict": "confirm", "note": "Transfer them"})
    client.post("/findings/freeze")
    (case,) = Path("cases").glob("*.yaml")
    assert "your name" in str(yaml.safe_load(case.read_text())["original"])


def test_a_suite_outside_the_project_is_refused(client, tmp_path_factory):
    Path("link").symlink_to(outside := tmp_path_factory.mktemp("outside"))
    names = f"../{outside.name}", str(outside), "link", ".", ".earwitness", "calls.json", "a\0b"
    for suite in *names, "calls.json/cases":
        form = {"suite": suite, "turn": "1", "rule": "Be brief"}
        for address in "/calls/private/freeze", "/findings/freeze":
            reply = client.post(address, data=form)
            assert reply.status_code == 400 and "inside the project" in reply.text, suite
    assert not list(outside.iterdir())


def test_the_api_and_its_description(client):
    numbered(2)
    with model(lambda _: "certainly") as agent:
        run = earwitness.run(earwitness.Plan(suite="cases", arms={"a": agent.arm()}))
    described = client.get("/openapi.json").json()["paths"]
    assert len(described) == 6
    for path, methods in described.items():
        reply = client.get(path.replace("{id}", run.id if "runs" in path else "visit-1"))
        assert reply.status_code == 200 and list(methods) == ["get"]
    assert client.get(f"/api/runs/{run.id}").json()["verdict"] == run.verdict
    found = client.get("/api/calls?failing=polite&tag=weekday").json()
    same = earwitness.calls(Selection(failing="polite", tags=["weekday"]))
    assert {each["id"] for each in found["calls"]} == {each.call.id for each in same} != set()


def test_it_follows_the_settings_and_outlasts_broken_ones(client, made):
    causes = {
        "scorers: [": "earwitness.yaml",
        "scorers: {reply_gap: {nope: 1}}": "it takes slow_ms",
        "packs: [nope.yaml]": "nope.yaml",
    }
    for broken, cause in causes.items():
        Path("earwitness.yaml").write_text(broken)
        reply = client.get("/")
        assert reply.status_code == 400 and cause in reply.text, broken
    settle(made[1].url, "Be lenient.")
    assert client.get("/api/calls?score=polite=ok").json()["total"] == 0
    earwitness.score(Selection(agent="x1"))
    assert client.get("/api/calls?score=polite=pass").json()["total"] == 1


def test_the_command_serves():
    words = [sys.executable, "-m", "earwitness", "serve", "--port", "0", "--json"]
    with subprocess.Popen(words, stdout=subprocess.PIPE) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            assert httpx2.get(f"{url}/healthz", timeout=60).json() == {"status": "ok"}
        finally:
            server.terminate()


def test_a_narrow_selection_is_read_as_a_wide_one_is(client, monkeypatch):
    project, mirror = client.app.state.site.now()
    found = []
    for few in np.flatnonzero, lambda _: None:
        monkeypatch.setattr(overviews, "_few", few)
        found.append(
            [
                overviews.overview(e, None, None, mirror, project)
                for e in (Selection(), Selection(tags=["weekend"]))
            ]
        )
    assert found[0] == found[1] and found[0][1].failures and "reply_gap" in found[0][0].measures
