import csv
import json
import re
from collections import Counter
from pathlib import Path

import httpx2
import openpyxl
import pytest
import soundfile
from clinic import ARMS, RUDE, clinic, judge, served, settle, truth
from dialogues import script, stored
from labelling import RATERS, items, label, start
from stage import Stage
from suites import model

import earwitness
from earwitness import InputError, Project, Selection
from earwitness.workflows import rounds
from earwitness.workflows.access import add_token
from earwitness.workflows.blind import blind
from earwitness.workflows.calibrate import calibration

TEN = {"criteria": {"warm": "Is warm.", "brief": "Is brief."}, "scale": "ten"}


def rated(request):
    mark = 2 if RUDE in request["messages"][1]["content"] else 9
    each = {"quote": "", "reason": "so", "answer": mark}
    return json.dumps({"warm": each, "brief": each})


def sheet_rows(path="a.csv"):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def save(rows, **dialect):
    with Path("a.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)


def done():
    return rounds.rounds()[0].done


@pytest.mark.parametrize(
    ("sizes", "wanted", "expected"),
    [([900, 100], 100, [75, 25]), ([3, 9], 99, [3, 9]), ([1, 10**6], 10, [1, 9])],
)
def test_bands_are_drawn_by_the_roots_of_their_sizes(sizes, wanted, expected):
    assert rounds.shares(sizes, wanted) == expected


def test_chances_sum_back_to_each_band_of_a_judge_an_intent_and_a_rule(cli):
    with clinic(60):
        for scorer in "polite", "intent", "human_request":
            values = {each.call.id: each.scores[scorer].value for each in earwitness.calls()}
            (round_,), found = start(scorer, 20), Counter()
            for each in items(round_):
                found[values[each.call_id]] += 1 / each.probability
            bands = Counter(each for each in values.values() if each is not None)
            assert dict(found) == pytest.approx(dict(bands))
            assert round_.population == bands.total()
            label(round_, lambda _, first=round_.rubric.answers[0]: first)
        assert len(cli("agreement", "--json").rows) == 3
        assert "booking" in cli("agreement", "--judge", "intent").output
        words = "label", "start", "polite", "--rater", "A", "--rater"
        assert "2 to 20 raters" in cli(*words, " a ", code=2).output
        assert cli(*words, "b", "--size", 7, "--json").rows[0]["calls"] == 7
        assert "a 0, b 0" in cli("label").output
        with pytest.raises(InputError, match="measurement"):
            start("reply_gap")


def test_a_split_panel_is_reviewed_apart_and_counts_in_no_figure():
    def panel(request):
        request["messages"][0]["content"] += " lenient" * (request["model"] == "soft")
        return judge(request)

    with clinic(80), model(panel) as server:
        models = [{"model": name, "base_url": server.url} for name in ("j", "soft")]
        settle(server.url, judges={"models": models})
        earwitness.score()
        sample, review = start(size=12)
        assert {each.probability for each in items(review)} == {None}
        assert not {e.call_id for e in items(sample)} & {e.call_id for e in items(review)}
        label(sample)
        before = calibration("polite")
        label(review, lambda _: "pass")
        after = calibration("polite")
        assert after.parts == before.parts
        open_ = {each.call_id for each in items(review) if not each.held_back}
        assert {each.call_id for each in after.reviewed} == open_


def test_ratings_a_point_apart_count_and_labels_on_another_rubric_do_not():
    def use(rubric):
        settings = json.loads(Path("earwitness.yaml").read_text())
        settings["scorers"]["polite"] = rubric
        Path("earwitness.yaml").write_text(json.dumps(settings))
        earwitness.score()

    with clinic(40), model(rated) as server:
        label(start(size=40)[0])
        settle(server.url)
        use(TEN)
        assert calibration("polite").parts == []
        [round_] = start(size=40)
        assert done() == dict.fromkeys(RATERS, 0)
        label(round_, lambda text: "2" if RUDE in text else "8", RATERS[:1])
        label(round_, lambda text: "3" if RUDE in text else "10", RATERS[1:])
        [part] = calibration("polite").parts
        judges = [part.agreement.judges["polite"], part.tuning]
        assert sum(each.n for each in judges) == 40
        assert [each.agreement.estimate for each in judges] == [1, 1]
        use(TEN | {"criteria": {"warm": "Is warm."}})
        assert calibration("polite").parts == []


def test_a_new_intent_outdates_the_labels_that_could_not_choose_it():
    with clinic(10):
        label(start("intent")[0], lambda _: "other")
        path = Path("earwitness.yaml")
        path.write_text(path.read_text().replace('"booking":', '"refill": ["refill"], "booking":'))
        earwitness.score()
        start("intent")
        assert (calibration("intent").parts, done()) == ([], dict.fromkeys(RATERS, 0))


def test_labels_are_replaced_erased_with_their_call_and_redacted_of_notes():
    with clinic(6), Project() as project:
        [round_] = start()
        label(round_, lambda _: "pass")
        label(round_, lambda _: "fail", note="She is Ann")
        first, second, *_ = (each.call_id for each in items(round_))
        earwitness.erase(Selection(ids=(first,)))
        earwitness.redact(Selection(ids=(second,)))
        left = project.store.labels.get("call")
        assert [each.score.value for each in left] == ["fail"] * 10
        assert {each.call_id for each in left if not each.score.reason} == {second}
        assert calibration("polite").parts[0].agreement.people.n == done()["rater-a"] == 5


def telling(number, **record):
    arm = ARMS[number % 2]
    text = (
        f"A: This is {arm.replace('-', ' ').title()}. {RUDE * (number < 2)} / C: Hello. / "
        f'T: {arm.replace("-", "_")}_find {{"call": "visit-{number}"}} / A: Done.'
    )
    told = {"prompt": f"PROMPT-{number % 2}", "variables": {"v": f"VARIABLE-{number % 2}"}}
    about = {"tags": [f"TAG-{number % 2}"], "fields": {"site": f"FIELD-{number % 2}"}}
    return script(text, id=f"visit-{number}", language="en") | told | about | record


def with_prompts(server):
    settle(server.url)
    path = Path("earwitness.yaml")
    path.write_text(path.read_text().replace('"rule":', '"with_prompt": true, "rule":'))


@pytest.mark.parametrize(
    "arm",
    [
        lambda name: {"agent": name, "origin": "simulation"},
        lambda name: {"agent_version": name},
        lambda name: {"fields": {"arm": name}},
        lambda name: {"variables": {"variant": name}},
    ],
)
def test_however_an_arm_is_recorded_a_rater_is_not_told(arm):
    with model(judge) as server:
        with_prompts(server)
        with Project() as project:
            stored(*(telling(n, **arm(ARMS[n % 2])) for n in range(4)), project=project)
            earwitness.score(project=project)
            [round_] = start()
            shown = repr([blind(each, round_, project) for each in items(round_)])
    assert RUDE in shown
    assert not re.findall("aurora|borealis|PROMPT|VARIABLE|visit", shown, re.I)


@pytest.mark.parametrize("sign_in", [False, True])
def test_nothing_that_a_rater_receives_tells_of_the_arm_the_judge_or_another_rater(sign_in):
    with model(judge) as server:
        with_prompts(server)
        path = Stage().booking().write("in/aurora-v1.wav", record=telling(0, agent=ARMS[0]))
        samples, rate = soundfile.read(path)
        with soundfile.SoundFile(path, "w", rate, 2) as file:
            file.title = ARMS[0]
            file.write(samples)
        with Project() as project:
            assert earwitness.import_calls("in", project=project).errors == []
            stored(*(telling(n, agent=ARMS[n % 2]) for n in range(1, 6)), project=project)
            earwitness.score(project=project)
            token = add_token("rater-a", "rater", project)
            [theirs] = rounds.start_round("polite", ["x", "y"], project=project)
        [round_] = start()
        label(round_, raters=["rater-b"], note="OTHERS-NOTE")
        received, query = [], "" if sign_in else "?rater=rater-a"

        def keep(response):
            received.append(f"{response.url} {response.headers.items()} {response.read()}")

        hooks = {"response": [keep]}
        with (
            served(sign_in=sign_in) as url,
            httpx2.Client(base_url=url, follow_redirects=True, event_hooks=hooks) as browser,
        ):
            browser.post("/sign-in", data={"token": token}) if sign_in else None
            browser.get(f"/queue{query}")
            forms, sounds = set(), []
            for each in items(round_):
                page = browser.get(address := f"/queue/{each.id}{query}").text
                form = re.search(r'id="label".*?A key answers', page, re.S)[0]
                forms.add(form.replace(each.id, ""))
                sounds.append(browser.get(f"/queue/{each.id}/audio{query}").status_code)
                assert browser.post(address, data={"answer-0": "maybe"}).status_code == 400
                assert browser.post(address, data={"answer-0": "pass"}).status_code == 200
            assert (len(forms), sorted(sounds)) == (1, [200, *[404] * 5])
            other = f"/queue/{items(theirs)[0].id}"
            assert browser.get(f"{other}/audio{query}").status_code == 404
            assert browser.get(other + query).status_code == 404
            assert browser.post(other + query, data={"answer-0": "pass"}).status_code == 404
            for closed in ("/queue?rater=rater-b", "/calls", "/judges/polite", "/api/scores"):
                assert not sign_in or browser.get(closed).status_code == 403
        earwitness.export_labels("last", "rater-a", "a.csv")
        everything = " ".join([*received, Path("a.csv").read_text()])
        secrets = "aurora|borealis|PROMPT-|VARIABLE-|TAG-|FIELD-|visit-|JUDGE-SAYS|OTHERS-NOTE"
        ids = [each.call_id for each in items(round_)]
        assert RUDE in everything
        assert not re.findall("|".join([secrets, "held.back", *ids]), everything, re.I)


def test_formulas_stay_text_and_survive_the_round_trip(cli):
    with clinic(1, script("A: =1+1 / C: @SUM(A1)", id="f", language="en")), Project() as project:
        [round_] = rounds.start_round("polite", ["=cmd()", "b"], project=project)
        label(round_, raters=["=cmd()"], note="=HYPERLINK(A1)")
        cli("label", "export", "last", "a.csv", "--rater", "=cmd()")
        cells = [cell for row in sheet_rows() for cell in row.values()]
        assert not [each for each in cells if each.startswith(tuple("=+-@"))]
        assert cli("label", "import", "a.csv", "--json").rows == [{"labels": 2}]
        given = {(each.rater, each.score.reason) for each in project.store.labels.get("call")}
        assert given == {("=cmd()", "=HYPERLINK(A1)")}


def test_a_sheet_comes_back_as_people_save_it_or_not_at_all():
    with clinic(5), Project() as project:
        [round_] = start()
        earwitness.export_labels("last", "rater-a", "a.csv")
        typed = ["Pass ", "FALSE", "N/A", "", "no"]
        rows = [row | {"answer_rule": each} for row, each in zip(sheet_rows(), typed, strict=True)]
        for wrong in {"answer_rule": "maybe"}, {"item": "x"}, {"rater": "z"}:
            save([*rows[:4], rows[4] | wrong])
            with pytest.raises(InputError, match=r"a\.csv, row 6"):
                earwitness.import_labels("a.csv")
        assert done()["rater-a"] == 0
        save(rows, delimiter=";")
        book = openpyxl.Workbook()
        for row in [list(rows[0]), *(list(each.values()) for each in rows)]:
            book.active.append([False if each == "FALSE" else each for each in row])
        book.save("a.xlsx")
        for path in "a.csv", "a.xlsx":
            assert earwitness.import_labels(path) == 4
            found = [each and each.value for _, each in rounds.queue(round_, "rater-a", project)]
            assert found == ["pass", "fail", "not_applicable", None, "fail"]
            label(round_, truth, ["rater-b"])
