"""Comparing selections of stored calls."""

import pytest
from pytest import approx
from stage import Stage, talk, write_json

import earwitness
from earwitness import InputError, Project, Score, Selection, scorer


@scorer(needs={"expected"})
def booked(call):
    outcome = call.expected["outcome"]
    return (
        Score.not_applicable("no booking") if outcome == "moot" else Score.of(1 / outcome > 0, "")
    )


def stored(**versions):
    """An outcome of 1 passes, -1 fails, and 0 makes the scorer crash."""
    project = Project(transcriber=None, scorers={"booked": {"use": booked}})
    for day, (version, outcomes) in enumerate(versions.items(), 1):
        for at, outcome in enumerate(outcomes):
            call = talk(
                f"Call {at} to {version}.",
                agent_version=version,
                started_at=f"2027-01-0{day}T09:00:00Z",
                expected={"outcome": outcome},
                fields={"site": ["cork", "galway"][at % 2]},
                origin="replay" if version == "replayed" else "production",
            )
            write_json(f"{version}-{at}.json", call)
    earwitness.import_calls(".", project=project)
    earwitness.score(project=project)
    return lambda **given: earwitness.compare(metric="booked", project=project, **given)


def test_two_versions_or_two_days():
    compare = stored(v1=[1] * 8 + [-1] * 12 + ["moot"] * 8, v2=[1] * 19 + [-1, 0] + ["moot"] * 7)
    result = compare(baseline="v1", candidate="v2", by="site")
    assert result.verdict == "pass" and result.difference.estimate == approx(0.55)
    new = result.arms["v2"]
    assert (new.n, new.missing, new.not_applicable) == (20, 1, 7)
    assert result.deciding.missing == {"v2": ["v2-20"]}
    assert [(each.value, each.difference.n) for each in result.slices] == [
        ("cork", 10),
        ("galway", 10),
    ]
    by_day = compare(baseline="until=2027-01-02", candidate=Selection(since="2027-01-02"))
    assert by_day.difference == result.difference
    assert compare(baseline="version=v1,site=cork", candidate="v2").arms["v2"].n == 20


def test_crashes_void_a_comparison():
    assert (
        stored(v1=[-1] * 9, v2=[1] * 9 + [0] * 3)(baseline="v1", candidate="v2").verdict
        == "invalid"
    )


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"candidate": "replayed"}, "different kinds of caller"),
        ({"candidate": "site=cork"}, "shares 1 call"),
        ({"candidate": "v9"}, "no stored call matches v9"),
        ({"candidate": "v2", "by": "accent"}, "none of these calls has 'accent'"),
        ({"candidate": "v2", "counters": ["speed"]}, "no scorer 'speed'"),
        ({"candidate": "v2", "counters": ["talk_ratio"]}, "which way talk_ratio is better"),
        ({}, "name another arm"),
    ],
)
def test_calls_that_cannot_be_compared(given, message):
    with pytest.raises(InputError, match=message):
        stored(v1=[1, 1], v2=[1], replayed=[1])(baseline="v1", **given)


@pytest.mark.usefixtures("project")
def test_reply_gaps_are_compared_over_replies_and_lower_is_better(cli):
    for version, gap in {"slow": 1400, "fast": 600}.items():
        for at in range(7):
            Stage().booking(gaps=[gap + 10 * at] * 3).write(f"{version}/{version}{at}.wav")
        cli("import", version, "--caller=left", "--agent-version", version)
    words = ["compare", "--baseline=slow", "--candidate=fast"]
    assert "run `earwitness score`" in cli(*words, "--metric=reply_gap", code=2).stderr
    cli("score")
    [result] = cli(*words, "--metric=reply_gap", "--json").rows
    assert result["difference"]["estimate"] == approx(-800, abs=30)
    assert (result["difference"]["n"], result["difference"]["observations"]) == (7, 42)
    assert "more calls" in cli(*words, "--metric=reply_gap:p95", code=3).stdout


def test_systems_under_different_simulated_callers_are_not_compared(project):
    for version in ("v1", "v2"):
        caller = {"origin": "simulation", "simulated_caller": {"mood": "frozen", "digest": version}}
        write_json(f"{version}.json", talk(f"Hello, {version}.", agent_version=version, **caller))
    earwitness.import_calls(".", project=project)
    with pytest.raises(InputError, match="different kinds of caller"):
        earwitness.compare(metric="contained", baseline="v1", candidate="v2", project=project)
