"""The dashboard in Chromium."""

import json
import re
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import pytest
import yaml
from clinic import clinic, served, settle, simulated, truth
from dialogues import script
from suites import model, number_of, numbered

import earwitness
from earwitness.demos.timing import CALLS
from earwitness.workflows.access import add_token

pytestmark = pytest.mark.full
HOSTILE = """"'><script>hacked=1</script><img src=x onerror=hacked=1>"""
SLOW = [CALLS / "slow-lookup.ogg", CALLS / "slow-lookup.json"]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        opened, asked = context.new_page(), []
        opened.problems = []
        opened.add_init_script(
            "addEventListener('playing', (e) => { window.began ??= e.target.currentTime }, true)"
        )
        opened.on("pageerror", lambda error: opened.problems.append(str(error)))
        opened.on("console", lambda m: m.type == "error" and opened.problems.append(m.text))
        opened.on("request", lambda request: asked.append(request.url))
        yield opened
        assert opened.problems == []
        origins = {each.split("/")[2] for each in asked if not each.startswith("data:")}
        assert len(origins) == 1


def press_on(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def test_from_the_overview_to_a_frozen_case(page):
    with clinic(4), served() as url:
        earwitness.import_calls(SLOW)
        earwitness.score()
        page.goto(url)
        page.click("#reply_gap a.bad")
        page.click("a.listed")
        finding = page.locator(".finding", has_text="4.8 s")
        finding.locator(".moment").click()
        page.wait_for_selector(".line.now:has-text('It is on Friday')")
        began_s, now_s = page.evaluate("[began, document.querySelector('audio').currentTime]")
        assert 7 < began_s < 10.77 and now_s >= 15.5  # the caller stops, and the agent replies
        finding.locator("[name=note]").fill("Say that you are looking it up")
        finding.get_by_role("button", name="Confirm").click()
        finding.get_by_text("Confirmed by").wait_for()
        finding.get_by_text("Freeze this turn").click()
        press_on(page, "Enter")
        assert page.inner_text("h1") == "Froze 1 case"
    (case,) = (yaml.safe_load(each.read_text()) for each in Path("cases").glob("*.yaml"))
    assert case["rule"] == "Say that you are looking it up"
    assert case["source"]["source_id"] == "slow-lookup" and "half past" in str(case["original"])
    assert "third of May, nineteen eighty." not in str(case)


def label_a_round(page, url, scorer, size, keys_for):
    page.goto(f"{url}/judges")
    page.select_option("[name=scorer]", scorer)
    page.fill("[name=size]", str(size))
    page.fill("[name=raters]", "a, b")
    press_on(page, "Enter")
    for rater in "ab":
        page.goto(f"{url}/queue?rater={rater}")
        for key in "Tab", "Tab":
            page.keyboard.press(key)
        press_on(page, "Enter")
        for _ in range(size):
            assert not re.search("JUDGE-SAYS|aurora|borealis|visit-", page.content() + page.url)
            page.keyboard.type(keys_for(page.inner_text("main")))
            press_on(page, "Enter")
        assert "Done" in page.inner_text(".listed")
    page.goto(f"{url}/judges/{scorer}")


def test_two_raters_finish_a_round_from_the_keyboard(page):
    with clinic(30), served() as url:
        label_a_round(page, url, "polite", 10, lambda text: truth(text)[0])
        assert re.search(r"judge's kappa\s+[01]\.\d\d", page.inner_text(".tiles"))


def test_several_criteria_out_of_ten(page):
    rated = {"quote": "", "reason": "JUDGE-SAYS so", "answer": 7}
    reply = json.dumps({"tone": rated, "patience": rated})
    with clinic(2), model(lambda _: reply) as judge, served() as url:
        warmth = {"scale": "ten", "criteria": {"tone": "It is glad", "patience": "It waits"}}
        settle(judge.url, scorers={"warmth": warmth})
        earwitness.score()
        label_a_round(page, url, "warmth", 2, lambda _: "t0")
        page.goto(f"{url}/queue?rater=b")
        page.click("a.listed")
        assert [each.input_value() for each in page.locator(":checked").all()] == ["10", "0"]


def test_a_running_run_follows_itself(page, project):
    numbered(3)
    gate = threading.Semaphore(0)
    with (
        model(lambda _: gate.acquire(timeout=30) and "certainly") as agent,
        served() as url,
        ThreadPoolExecutor() as pool,
    ):
        running = pool.submit(
            earwitness.run, earwitness.Plan(suite="cases", arms={"a": agent.arm()})
        )
        while not (earwitness.runs() or running.done()):
            page.wait_for_timeout(50)
        page.goto(f"{url}/runs")
        page.click("a.listed")
        page.get_by_text("0 of 3 trials").wait_for()
        assert faults(page) == []
        gate.release()
        page.get_by_text("1 of 3 trials").wait_for()
        gate.release(2)
        page.wait_for_selector("[data-live]", state="detached")
        assert running.result().verdict in page.title()


def faults(page):
    """Axe is evaluated and not added as a script, so the page keeps its CSP."""
    from axe_playwright_python.sync_playwright import Axe

    page.evaluate(Axe().axe_script)
    found = []
    for width, scheme in product([390, 1280], ["dark", "light"]):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=scheme)
        if page.evaluate("document.documentElement.scrollWidth") > width:
            found.append(f"it overflows {width}")
        broken = page.evaluate(
            "axe.run({preload: false, resultTypes: ['violations']}).then((r) => r.violations)"
        )
        found += [
            f"{scheme}: {each['id']} {each['nodes'][0]['html']}"
            for each in broken
            if each["impact"] in {"serious", "critical"}
        ]
    if page.locator("img, main script").count() or page.evaluate("window.hacked"):
        found.append("text became markup")
    return [f"{page.url}: {each}" for each in found]


def faults_of(page, url, *paths):
    found = []
    for path in paths:
        assert page.goto(url + path).ok, path
        found += faults(page)
    return found


def test_every_empty_page(page, project):
    token = add_token(HOSTILE, "admin", project)
    with served(sign_in=True) as url:
        found = faults_of(page, url, "/calls")
        page.fill("[name=token]", token)
        press_on(page, "Enter")
        found += faults(page)
        found += faults_of(page, url, "/", "/findings", "/runs", "/judges", "/service", "/queue")
        assert page.goto(f"{url}/?by={HOSTILE}").status == 400
        assert "<script>" in page.inner_text("[role=alert]") and "400" in page.problems.pop()
        assert found + faults(page) == []


def test_every_full_page_with_markup_in_every_name(page):
    hostile = script(
        f"A: {HOSTILE} / C: Can I speak to a real person? {HOSTILE} / A: What is your name?",
        id=HOSTILE,
        agent=HOSTILE,
        agent_version=HOSTILE,
        tags=[HOSTILE, "w" * 60],
        fields={HOSTILE: HOSTILE, "<script>": "w" * 200},
    )
    numbered(4)
    with (
        clinic(10, hostile, *simulated("frozen", 3), *simulated("moving", 2)),
        model(lambda request: "certainly" if number_of(request) else HOSTILE) as agent,
        served() as url,
    ):
        earwitness.import_calls(SLOW)
        earwitness.score()
        arms = {"old": agent.arm("a"), "new": agent.arm("b")}
        run = earwitness.run(
            earwitness.Plan(suite="cases", arms=arms, baseline="old", metric="passed")
        )
        earwitness.start_round("polite", [HOSTILE, "b"], size=20)
        for rater in HOSTILE, "b":
            page.goto(f"{url}/queue?rater={rater}")
            page.click("a.listed")
            item = at = page.url
            while "/queue/" in at:
                at = page.request.post(at, form={"answer-0": "fail", "note": HOSTILE}).url
        page.goto(f"{url}/calls/{earwitness.show(HOSTILE).call.id}")
        page.fill("[name=note]", HOSTILE)
        press_on(page, "Enter")
        assert HOSTILE in page.inner_text(".follows") and page.input_value("[name=note]") == HOSTILE
        found = faults(page) + faults_of(
            page,
            url,
            "/?metric=polite&by=agent",
            "/?kind=simulation, frozen caller d1&by=field:<script>",
            "/?kind=simulation, moving caller d1",
            f"/calls?tag={HOSTILE}&failing=*",
            "/calls/slow-lookup",
            "/runs",
            f"/runs/{run.id}",
            "/judges",
            "/judges/polite",
            f"/queue?rater={HOSTILE}",
            item.removeprefix(url),
            "/findings",
        )
        page.get_by_text("Freeze them all").click()
        page.get_by_text("Froze 1 case").wait_for()
        assert found + faults(page) == []
