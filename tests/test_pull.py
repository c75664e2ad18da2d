import subprocess
import sys
import threading
import time
from collections import Counter
from itertools import count
from pathlib import Path

import pytest
import vendors
from platform_servers import ACCOUNT, BASIC, KEY, Platform, serving
from stage import Stage, talk, write_json
from vendors import T0

import earwitness
from earwitness import EarwitnessError, Project, Selection
from earwitness.importers import apis
from earwitness.net import addresses, retry, web

pytestmark = pytest.mark.usefixtures("project")
DAY = 86_400


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    for each in apis.APIS.values():
        monkeypatch.setenv(each.key_env, KEY)
    monkeypatch.setenv("TWILIO_ACCOUNT_SID", ACCOUNT)
    monkeypatch.setattr(apis, "PAGE", 4)
    monkeypatch.setattr(retry, "MAX_WAIT_S", 0)


@pytest.fixture(params=apis.APIS)
def platform(request):
    made = Platform(request.param)
    with serving(made) as made.server:
        made.pull = lambda **options: earwitness.pull(
            made.name, base_url=made.server.url, **options
        )
        yield made


def names():
    return sorted(each.call.source_id for each in earwitness.calls())


def test_no_call_is_lost_or_doubled(platform):
    # Eleven share one instant, which is more than two pages hold.
    for number, at in enumerate([0, 1, 2, *[60] * 11, 61, 61, 62, 3 * DAY]):
        platform.add(number, T0 + at)
    turns = count()
    platform.before = lambda _: {1: (429, {}), 4: (503, {})}.get(next(turns) % 7)
    done = platform.pull()
    assert (done.imported, done.errors, names()) == (18, [], sorted(platform.calls))


def test_the_next_pull_asks_only_for_what_is_new_or_had_not_ended(platform):
    old = [platform.add(number, T0 + number * DAY) for number in range(1, 12)]
    platform.add(0, T0, ended=False)
    first = platform.pull()
    assert (first.imported, first.waiting) == (11, 1)
    platform.add(0, T0), platform.add(20, T0 + 11 * DAY - 60), platform.add(21, T0 + 12 * DAY)
    platform.server.requests.clear()
    second = platform.pull()
    assert (second.imported, second.duplicates, names()) == (3, 1, sorted(platform.calls))
    assert not any(id_[2:] in path for id_ in old for path, *_ in platform.server.requests)


@pytest.mark.sqlite
def test_a_pull_that_is_killed_goes_on(platform):
    for number in range(230):
        platform.add(number, T0 + number // 3)
    lists, stuck = count(1), threading.Event()

    def hang_on_the_third_page(path):
        if (
            path.endswith(("/call", "list-calls", "conversations", "Recordings.json"))
            and next(lists) == 3
        ):
            stuck.set()
            time.sleep(5)

    platform.before = hang_on_the_third_page
    command = [
        sys.executable,
        "-m",
        "earwitness",
        "import",
        "--from",
        platform.name,
        "--base-url",
        platform.server.url,
    ]
    with subprocess.Popen(command) as process:
        assert stuck.wait(60)
        process.kill()
    kept = len(names())
    assert 0 < kept < 230
    apis.PAGE = 100
    done = platform.pull()
    assert (done.imported, done.duplicates, names()) == (230 - kept, kept, sorted(platform.calls))


def test_recordings_come_and_the_key_stays_at_home(platform):
    stage = Stage().booking()
    sound, failing = stage.write("a.wav").read_bytes(), [True]
    with serving(lambda *_: (403, {}) if failing else (200, sound)) as files:
        platform.audio = f"{files.url}/a.wav?signature=hush"
        name = platform.add(1, T0)
        failed = platform.pull(caller="left")
        assert failed.imported == 1 and "403" in failed.errors[0] and "hush" not in failed.errors[0]
        failing.clear()
        assert platform.pull(caller="left").updated == 1
    assert earwitness.show(name).call.recording.layout == "caller_left"
    assert files.requests and not any(
        KEY in str(each) or BASIC in str(each) for each in files.requests
    )
    assert not any(KEY.encode() in path.read_bytes() for path in Path(".earwitness").glob("*.db*"))


def test_an_erased_call_is_not_pulled_again(platform):
    earwitness.import_calls(write_json("a.json", platform.calls[platform.add(1, T0)][1]))
    kept = platform.add(2, T0)
    earwitness.erase(Selection(source=platform.name))
    platform.pull()
    assert names() == [kept]


def test_since_and_retention_bound_a_pull(platform):
    ids = [platform.add(days, int(time.time()) - days * DAY - 3600) for days in (1, 5, 20, 40)]
    assert platform.pull(since="3d").imported == 1
    platform.pull(since="2020-01-01", project=Project(retention_days=30))
    assert names() == ids[:3]


def test_a_refused_key_is_named_and_not_shown(platform, monkeypatch):
    monkeypatch.setenv(variable := apis.APIS[platform.name].key_env, "wr0ng")
    with pytest.raises(EarwitnessError, match=variable) as raised:
        platform.pull()
    assert "wr0ng" not in str(raised.value) and len(platform.server.requests) == 1


def test_a_list_that_cannot_be_read_is_no_empty_one(platform):
    platform.before = lambda _: (200, {"error": "try later"})
    with pytest.raises(EarwitnessError, match="cannot be read"):
        platform.pull()


def test_a_rate_limit_is_waited_out_for_as_long_as_asked(monkeypatch):
    waits = []
    monkeypatch.setattr(retry, "MAX_WAIT_S", 60)
    monkeypatch.setattr(retry.time, "sleep", waits.append)
    later = time.strftime("%a, %d %b %Y %H:%M:%S GMT", time.gmtime(time.time() + 1000))
    errors = [retry.PassingError("", after) for after in (later, "7", None)]

    def attempt():
        if errors:
            raise errors.pop()

    retry.with_retries(attempt)
    assert waits == [0.5, 7, 60]


def test_an_address_in_a_file_is_fetched_only_on_request_and_never_privately_by_default(cli):
    sound = Stage().booking().write("kept/a.wav").read_bytes()
    with serving(lambda *_: (200, sound)) as server:
        write_json("a.json", vendors.vapi("v", stereoRecordingUrl=f"{server.url}/a.wav"))
        write_json(
            "b.json",
            talk("Hi.", audio=server.url.replace("127.0.0.1", "localhost"), caller_channel="left"),
        )
        assert cli("import", "a.json", "b.json", "--json").rows[0]["unfetched"] == 2
        assert (
            cli("import", "a.json", "b.json", "--fetch", code=2).stderr.count("private network")
            == 2
        )
        assert server.requests == []
        cli("import", "a.json", "--fetch", "--allow-private")
    assert earwitness.show("v").call.recording


def test_a_redirect_is_checked_too_and_the_checked_address_is_the_one_used(monkeypatch, tmp_path):
    monkeypatch.setattr(web, "getproxies", dict)
    monkeypatch.setattr(addresses, "is_public", "127.0.0.2".__eq__)
    look_up, looked_up = addresses.socket.getaddrinfo, Counter()

    def changing(host, *rest, **more):
        looked_up[host] += 1
        named = "127.0.0.2" if looked_up[host] == 1 else "127.0.0.1"
        return look_up(named if host == "files.test" else host, *rest, **more)

    monkeypatch.setattr(addresses.socket, "getaddrinfo", changing)
    with (
        serving(lambda *_: (200, b"")) as inner,
        serving(lambda *_: (302, inner.url), "127.0.0.2") as outer,
    ):
        with web.Web() as client, pytest.raises(EarwitnessError, match="private network"):
            client.download(f"http://files.test:{outer.server_port}/a", tmp_path / "a")
        assert (inner.requests, outer.requests[0][2]["Host"]) == (
            [],
            f"files.test:{outer.server_port}",
        )


@pytest.mark.parametrize(
    "address",
    [
        "10.1.2.3",
        "169.254.1.1",
        "100.64.0.1",
        "0.0.0.0",
        "::1",
        "fd00::1",
        "::ffff:10.0.0.1",
        "64:ff9b::a00:1",
        "224.0.0.1",
    ],
)
def test_addresses_that_are_not_public(address):
    assert not addresses.is_public(address) and addresses.is_public("93.184.216.34")


def test_a_plan_that_keeps_fourteen_days_does_not_stop_a_pull():
    made, now = Platform("vapi"), time.time()
    made.add(1, now - 3 * DAY)

    def answer(path, asked, headers):
        if asked.get("createdAtGe", "9") < vendors.iso(now - 14 * DAY):
            return 400, {"message": "Your subscription plan only covers the last 14 days"}
        return made(path, asked, headers)

    with serving(answer) as server:
        done = earwitness.pull("vapi", base_url=server.url, since="90d")
    assert (done.imported, done.errors) == (1, []) and "14 days" in done.skipped[0]
