import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from stage import Stage, talk, write_json

import earwitness
from earwitness import Score, Selection
from earwitness.core.score import ScoreKey, Subject
from earwitness.store import schema
from earwitness.store.database import upgrade

CALLS = [
    talk(
        "Hello.",
        "I want a REFUND, now!",
        id="a",
        agent="desk",
        agent_version="1",
        started_at="2027-01-01T23:30:00-02:00",
        tags=["vip"],
        site="north",
        tier=2,
    ),
    talk(
        "Hello.",
        "100% refundable?",
        id="b",
        agent="desk",
        agent_version="2",
        started_at="2027-01-01T12:00:00",
        ended_by="caller",
    ),
    talk(
        "Hello.", id="c", origin="simulation", simulated_caller={"mood": "moving", "digest": "d1"}
    ),
]


def test_migrations_take_the_first_releases_tables_to_todays():
    with closing(sqlite3.connect("old.db")) as old:
        old.executescript(Path(__file__).with_name("first_release.sql").read_text())
    with sa.create_engine("sqlite:///old.db", poolclass=sa.NullPool).begin() as connection:
        upgrade(connection)
        ours = {"include_name": lambda name, *_: not (name or "").startswith("search")}
        context = MigrationContext.configure(connection, opts=ours)
        assert compare_metadata(context, schema.metadata) == []


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ({}, "bac"),
        ({"since": "2027-01-02"}, "a"),
        ({"until": datetime(2027, 1, 2, tzinfo=UTC)}, "b"),
        ({"agent": "desk", "agent_version": "2"}, "b"),
        ({"tags": ["vip"]}, "a"),
        ({"fields": {"site": "north", "tier": 2}}, "a"),
        ({"fields": {"site": "north' OR 1=1 --"}}, ""),
        ({"ended_by": "caller"}, "b"),
        ({"origin": "simulation"}, "c"),
        ({"words": "a refund now"}, "a"),
        ({"words": "refund"}, "a"),
        ({"words": "r_fund"}, ""),
        ({"ids": []}, ""),
    ],
)
def test_selections(project, conditions, expected):
    earwitness.import_calls(write_json("calls.json", CALLS))
    assert (
        "".join(each.call.source_id for each in earwitness.calls(Selection(**conditions)))
        == expected
    )


def test_selecting_by_score_never_takes_a_missing_one_for_zero(project):
    for gap in (500, 2000):
        Stage().booking(gaps=[gap] * 3).write(f"{gap}.wav")
    write_json("text.json", talk("Hi."))
    earwitness.import_calls(".", caller="left")
    earwitness.score()
    tests = ["reply_gap>1000", "reply_gap<1000", "reply_gap=not_applicable", "recording_ok=pass"]
    found = [
        [each.call.source_id for each in earwitness.calls(Selection(scores=[test]))]
        for test in tests
    ]
    assert found == [["2000"], ["500"], ["text"], ["2000", "500"]]


def test_different_kinds_of_caller_are_never_pooled(project):
    earwitness.import_calls(write_json("calls.json", CALLS))
    assert [(group.kind, group.calls) for group in earwitness.summarise()] == [
        ("production", 2),
        ("simulation, moving caller d1", 1),
    ]


def test_pairs_collections_and_peoples_labels_are_stored_beside_a_calls_own_scores(project):
    ids = tuple(earwitness.import_calls(write_json("calls.json", CALLS)).ids)
    subjects = [
        Subject(call_ids=ids[:1]),
        Subject(kind="pair", call_ids=ids[:2]),
        Subject(kind="collection", call_ids=ids),
    ]
    keys = [
        ScoreKey(subject=each, scorer="s", version="v", evidence="e", rater=rater)
        for each in subjects
        for rater in ("", "r1")
    ]
    project.store.scores.put([(key, Score.of(at, "given")) for at, key in enumerate(keys)])
    assert all(kept.current for kept in project.store.scores.kept(keys))
    assert project.store.scores.current(ids[:1], {"s": "v"})[ids[0]]["s"].value == 0
    with project.store.database.reading() as connection:
        assert set(connection.scalars(sa.select(schema.score_calls.c.call_id))) == set(ids[1:])


def test_every_row_goes_with_its_call(project):
    earwitness.import_calls(Stage().booking().write("a.wav", record={"tags": ["x"]}), caller="left")
    earwitness.score()
    with project.store.database.writing() as connection:
        assert connection.execute(schema.calls.delete()).rowcount == 1
        left = {t.name: connection.execute(t.select()).all() for t in schema.metadata.sorted_tables}
    [(serial, revision)] = left.pop("changes")  # two counters, by which a server learns of it
    assert serial == 1 and revision > 0 and not any(left.values())


@pytest.mark.sqlite
def test_processes_that_import_at_once_into_a_new_project_store_each_call_once():
    write_json("calls.json", [talk("Hello.", id=number, caller="555") for number in range(300)])
    command = [sys.executable, "-m", "earwitness", "import", "calls.json"]
    assert [
        each.wait()
        for each in [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(3)]
    ] == [0] * 3
    found = [each.call for each in earwitness.calls()]
    assert (len(found), len({call.caller_key for call in found})) == (300, 1)


@pytest.mark.sqlite
def test_a_store_from_a_newer_version_is_left_alone(cli, project):
    earwitness.import_calls(write_json("a.json", talk("Hi.")), project=project)
    with sqlite3.connect(".earwitness/earwitness.db") as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    assert "upgrade earwitness" in cli("calls", code=2).stderr


@pytest.mark.sqlite
def test_a_damaged_store_gets_a_message(cli):
    Path(".earwitness").mkdir()
    Path(".earwitness/earwitness.db").write_bytes(b"not a database" * 100)
    assert "cannot open it" in cli("calls", code=2).stderr
