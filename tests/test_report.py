import base64
import io
import re
import shutil
from pathlib import Path

import pytest
import soundfile
from pytest import approx
from stage import Stage, talk, write_json

import earwitness

HOSTILE = '</script></template><img src=x onerror="window.hacked=1">'


@pytest.fixture
def scored(project):
    slow = Stage().booking(gaps=[600, 5000, 900])
    slow.utterances[3]["text"] += HOSTILE
    slow.write(
        "in/slow.wav",
        record={"tags": [HOSTILE], "tool_calls": [{"name": HOSTILE, "arguments": {"x": HOSTILE}}]},
    )
    Stage().booking(gaps=[500, 700, 2400]).write("in/fair.wav", record={})
    write_json("in/text.json", talk("Hello.", "A wombat, please."))
    earwitness.import_calls("in", caller="left")
    earwitness.score()
    return slow


def clips(html):
    return re.findall(r'<data data-start="(\d+)" data-end="(\d+)" value="([^"]+)"', html)


def test_it_is_one_file_that_holds_the_audio_and_keeps_text_as_text(scored):
    report = earwitness.report()
    html = report.path.read_text()
    assert [each.call.source_id for each in report.worst] == ["slow", "fair"]
    assert "<img" not in html and not re.search(r"https?://", html)
    assert "2 ok, 1 not applicable" in html and "or more" in html
    for start, end, data in clips(html):
        samples, rate = soundfile.read(io.BytesIO(base64.b64decode(data)))
        assert len(samples) / rate == approx((int(end) - int(start)) / 1000, abs=0.25)
    assert len(clips(html)) == 2


def test_past_its_budget_it_keeps_the_worst_moments_audio(scored):
    report = earwitness.report(audio_mb=0.03)
    [(start, end, _)] = clips(report.path.read_text())
    assert int(start) < scored.utterances[3]["end_ms"] < scored.utterances[4]["start_ms"] < int(end)
    assert "Only the worst moments" in report.notes[0]


def test_calls_that_are_not_scored_are_counted_and_not_hidden(project):
    earwitness.import_calls(write_json("a.json", talk("Hi.")))
    assert "1 not yet scored" in earwitness.report().path.read_text()


def test_it_replaces_no_file_but_an_earlier_report(scored):
    assert earwitness.report().path == earwitness.report().path
    with pytest.raises(earwitness.InputError, match="no report of ours"):
        earwitness.report(path="in/slow.wav")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    with browser.new_context(offline=True) as context:
        opened, problems = context.new_page(), []
        opened.add_init_script(
            "addEventListener('playing', (e) => { window.began ??= e.target.currentTime }, true)"
        )
        opened.on("pageerror", problems.append)
        yield opened
        assert not problems and opened.evaluate("window.hacked") is None


def played_from_s(page):
    """Where in its audio the page began, once half a second has really played."""
    began = page.wait_for_function("() => window.began").json_value()
    page.wait_for_function(f"() => document.querySelector('audio').currentTime > {began + 0.5}")
    return began


@pytest.mark.full
@pytest.mark.parametrize("audio_mb", [25, 0], ids=["embedded", "from the store"])
def test_a_click_on_a_finding_plays_that_moment(scored, page, audio_mb):
    page.goto(earwitness.report(path="reports/a.html", audio_mb=audio_mb).path.as_uri())
    page.locator("#worst .moment").first.click()
    assert played_from_s(page) == approx(scored.utterances[3]["end_ms"] / 1000 - 2, abs=0.2)
    page.locator(".line.now", has_text="Tuesday is fine").wait_for()
    page.locator("#toggle").click()
    assert page.evaluate("document.querySelector('audio').paused")


@pytest.mark.full
def test_the_filter_finds_words_and_a_line_plays_from_its_start(scored, page):
    page.goto(earwitness.report().path.as_uri())
    page.fill("#filter", "WOMBAT")
    assert page.locator(".call:visible .name b").all_inner_texts() == ["text"]
    page.fill("#filter", "")
    page.locator(".call[open] .line", has_text="Daniel").click()
    assert played_from_s(page) == approx(scored.utterances[5]["start_ms"] / 1000, abs=0.15)
    assert page.locator(".call[open] .wave svg").count() == 2


@pytest.mark.full
def test_a_report_moved_away_from_its_audio_says_so(scored, page):
    Path("far").mkdir()
    page.goto(earwitness.report(audio_mb=0).path.rename("far/report.html").absolute().as_uri())
    page.locator("#worst .moment").first.click()
    page.locator("#trouble", has_text="not in the report").wait_for()
    assert "sounding" not in (page.locator("#player").get_attribute("class") or "")
