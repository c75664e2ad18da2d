import csv
import json
import re
from pathlib import Path

import numpy as np
import pandas
import pytest
import soundfile
import vendors
from dialogues import script
from hypothesis import given
from hypothesis import strategies as st
from num2words import num2words
from stage import WITH_PARROT, Stage, write_json

import earwitness
from earwitness import InputError, Project, Selection
from earwitness.importers.call_json import read_call
from earwitness.importers.roles import Roles
from earwitness.redaction.calls import Redaction
from earwitness.scorers import hearing, task, tools

pytestmark = pytest.mark.usefixtures("project")


def both(text, seed="s", keep=(), **record):
    record = read_call(
        script(text, started_at="2027-01-02", **record), Path(), Roles(), place="", source_id=""
    ).record
    call = earwitness.Call(id="c", source="file", source_id="a", **dict(record))
    return call, Redaction(call, [], seed, keep=keep).call()


def spoken(call):
    return " / ".join(each.text for each in call.supplied.utterances)


@pytest.mark.parametrize(
    "text",
    [
        "C: My card is «4111 1111 1111 1111», CVV «123».",
        "C: Ring me on («415») «555-0142» or «415.555.0143», after 5 pm.",
        "C: It's +353 «87 123 4567».",
        "C: «four one five», um, «five five five oh one four two», thanks",
        "C: «FOUR ONE FIVE TRIPLE FIVE OH ONE FORTY TWO»",
        "C: «4-1-5», «5-5-5», «0-1-4-2».",
        "C: It's «four one five» / A: Yes. / C: «five five five» / A: «five five five» / C: «oh one» / C: «four two»",
        "A: What are the last four digits? / C: «4421». / A: The Visa ending in «4421», for $250.",
        "C: My social is «078-05-1120» and my passport is AB«1234567».",
        "C: Mail «jo.bloggs92»@gmail.com, that is «jo» dot «bloggs» «ninety two» at gmail dot com",
        "C: My email is «ann»@«smithfamily».org",
        "C: I was born on «March» «3rd», «2019», and I want March 9th.",
        "A: Your date of birth? / C: the «ninth» of «November» / A: Thanks.",
        "C: «october» «twenty fourth» «nineteen seventy» / C: «10»/«24»/«1970» / C: «ten twenty four seventy»",
        "A: I'm Jenny. / C: Hi Jenny, my name is «Siobhan» «O'Neill». / A: Thanks, «Siobhan». Mrs. «O'Neill», is it?",
        "C: my name is «patricia» «brown» i lost my card / A: thanks «patricia» / C: it is a brown one",
        "A: And your last name? / C: «Nguyen», «N-G-U-Y-E-N».",
        "A: Could you spell that? / C: «B» as in «Bob», «E», «double L»",
        'C: I am «Will» and I will pay. / T: pay {"first_name": "Will"}',
        "C: The zip code is «seven zero zero» / C: «two three» / A: Once more, please, and slowly. / C: It's «seven» / C: «zero» / C: «zero» / C: «two» / C: «three»",
        "C: I live at «1420» «Juniper» Street. / A: That is «1420» «Juniper», and we are at 9 Elm Road.",
        "C: Send it to «14» «Old» «Quarry» Road, a 2 hour drive from here, for 14 people.",
        "C: My password is «bluefalcon7». The card expires «09/28». / A: That password is incorrect.",
        "C: Flight HAT136 on 2027-05-20 costs $1,250.50, or 1,250,000 points, at 10:30 or 11:45.",
        "A: I have ten fifteen, ten thirty or two million five hundred thousand. The account has 1200.",
        "A: You can call us on 800 555 0199. / C: This is Tuesday's order, a table for 4 at 7.",
    ],
)
def test_what_is_replaced_and_what_is_not(text):
    original, redacted = both(re.sub("[«»]", "", text))
    parts = re.split("[«»]", " / ".join(line[3:] for line in text.split(" / ") if line[0] != "T"))
    pattern = "".join("(.+?)" if at % 2 else re.escape(part) for at, part in enumerate(parts))
    assert (found := re.fullmatch(pattern, spoken(redacted))), spoken(redacted)
    assert not any(map(str.__eq__, found.groups(), parts[1::2], strict=True)), spoken(redacted)
    if not re.search(r"«[a-zA-Z]", text):
        assert re.sub(r"\d", "0", spoken(redacted)) == re.sub(r"\d", "0", spoken(original))


def test_spanish():
    _, call = both(
        "C: Me llamo Inés Muñoz, nací el tres de mayo de mil novecientos ochenta. Mi móvil es seis uno dos treinta y cuatro cincuenta y seis setenta y ocho.",
        language="es",
    )
    assert not re.search("Inés|Muñoz|tres de mayo|ochenta\\.|seis uno dos", spoken(call))
    assert re.fullmatch(
        r"Me llamo \w{4} \w{5}, nací el \w+ de \w+ de mil novecientos .*es( \w+){9}\.", spoken(call)
    )


def test_the_businesss_own_numbers_stay():
    _, call = both(
        'C: I rang 415 555 0100 from 415 555 0142. / A: Billing is on 415 555 0177. / T: transfer {"to": "+14155550188"}',
        keep=["+1 415 555 0100"],
        prompt="Billing: 415-555-0177. Write to help@maple.example.\nCustomer phone: 650 555 0111\nCaller name: Ada Byron",
    )
    written = call.model_dump_json()
    assert all(
        each in written for each in ("555 0100", "555 0177", "555-0177", "help@maple.example")
    )
    assert not any(each in written for each in ("0142", "0111", "Ada", "Byron"))


def digits(length):
    return st.text("0123456789", min_size=length, max_size=length)


NAMES = st.sampled_from(
    ["Jon Reyes", "John Reyes", "Joan Reyes", "Siobhán O'Neill", "Mia Li", "Ann-Marie Young"]
)
BIRTHS = st.dates().map(lambda day: day.replace(day=min(day.day, 28), year=1930 + day.year % 80))


@given(digits(9), digits(9), NAMES, NAMES, BIRTHS, BIRTHS, st.integers(0, 63), st.integers())
def test_exact_checks_come_out_the_same(number, other, name, misheard, born, wrong, flips, seed):
    flip = [flips >> bit & 1 for bit in range(6)]
    phone, taken = f"0{number}", f"0{number[:8]}{other[0]}" if flip[0] else f"+353{number}"
    said = (
        " ".join(num2words(each) for each in phone)
        if flip[1]
        else f"{phone[:3]} {phone[3:6]} {phone[6:]}"
    )
    day = (
        f"{born:%B} {num2words(born.day, to='ordinal')} {num2words(born.year, to='year')}"
        if flip[2]
        else f"{born.day} {born:%b %Y}"
    )
    email = re.sub(r"[^a-z]", "", name.lower()) + f"{other[:2]}@gmail.com"
    arguments = {
        "name": misheard if flip[3] else name,
        "phone": taken,
        "dob": str(wrong if flip[4] else born),
        "email": email[flip[5] :],
    }
    expected = {"name": name, "phone": phone, "dob": str(born), "email": email}
    calls = both(
        f"C: This is {name}, born {day}. / A: And? / C: Call {said}, or mail {email}. / T: save {json.dumps(arguments)} / A: Saved. Goodbye.",
        str(seed),
        expected=expected | {"actions": [{"name": "save", "arguments": expected}]},
    )
    before, after = (
        [scorer(call).value for scorer in (task.task_correct, hearing.entities, tools.tool_use)]
        for call in calls
    )
    assert before == after
    assert all(calls[1].expected[key] != value for key, value in expected.items())


SECRET = "my card is four one one one two two two two three three three three four four four four"
LINES = [vendors.LINES[0], ("caller", 2.6, 4.1, f"I'm Priya Raman, {SECRET}"), vendors.LINES[2]]


@pytest.mark.parametrize("record", [vendors.vapi(lines=LINES), vendors.retell(lines=LINES)])
def test_an_export_is_redacted_with_its_originals_and_reads_back(record, tmp_path):
    earwitness.import_calls(write_json("in/a.json", record))
    earwitness.score()
    written = earwitness.export("out.jsonl", originals=True).path.read_text()
    line = json.loads(written)
    words = [
        each["word"].strip()
        for entry in line["earwitness"]["originals"][0].get("transcript_with_tool_calls", ())
        for each in entry.get("words", ())
    ]
    assert not re.search("Priya|Raman|one one one|5550142", written + " ".join(words))
    assert "Jenny" in written and "1790000000" in written
    assert earwitness.import_calls("out.jsonl").duplicates == 1
    assert "Priya" in spoken(next(earwitness.calls()).call)
    (tmp_path / "other").mkdir()
    earwitness.import_calls("out.jsonl", project=(other := Project("other")))
    ours, theirs = (next(earwitness.calls(project=each)).call for each in (None, other))
    assert theirs.redacted and (theirs.tool_calls, theirs.reported_latencies) == (
        ours.tool_calls,
        ours.reported_latencies,
    )
    assert "Priya" in earwitness.export("plain.jsonl", redact=False).path.read_text()


@pytest.mark.parametrize("stated", [{"language": "de"}, {}])
def test_a_language_that_redaction_does_not_know_is_refused(stated):
    text = "C: Guten Tag, ich möchte morgen einen Tisch für vier Personen reservieren, bitte schön."
    earwitness.import_calls(
        write_json("a.json", [script("A: Hello.", id=1), script(text, **stated)])
    )
    with pytest.raises(InputError, match="knows only English and Spanish"):
        earwitness.export("out.csv")
    assert not Path("out.csv").exists() and earwitness.export("out.csv", redact=False).calls == 2


def test_tables_hold_text_as_text_and_missing_as_missing(cli):
    calls = [
        script("C: =cmd() / T: book / A: Booked.", id="=1+1", site="@north"),
        vendors.vapi("v"),
    ]
    earwitness.import_calls(write_json("a.json", calls))
    earwitness.score()
    for name in ("out.csv", "out.parquet"):
        cli("calls", "export", name)
    with Path("out.csv").open(encoding="utf-8-sig") as file:
        _, row = csv.DictReader(file)
    assert (
        row["source_id"],
        row["field_site"],
        row["reported_gap"],
        row["reported_gap_status"],
    ) == ("'=1+1", "'@north", "", "not_applicable")
    for frame in (pandas.read_parquet("out.parquet"), earwitness.data_frame()):
        assert (
            frame["reported_gap"].dropna().tolist() == [1300]
            and frame["started_at"][0].timestamp() == vendors.T0
        )
    assert earwitness.data_frame(Selection(source="vapi"), per="turn")["turn"].tolist() == [
        1,
        2,
        3,
        3,
    ]
    assert set(earwitness.data_frame(per="score")["status"]) == {"ok", "not_applicable"}
    assert "exists" in cli("calls", "export", "out.csv", code=2).stderr
    assert earwitness.import_calls(".").imported == 0


def loudness(path, utterance):
    samples, rate = soundfile.read(path)
    return np.abs(
        samples[utterance["start_ms"] * rate // 1000 : utterance["end_ms"] * rate // 1000]
    ).max(axis=1)


def test_a_name_is_muted_and_the_copy_is_not_timed(tmp_path):
    stage, project = Stage().booking(), Project(transcriber=WITH_PARROT)
    earwitness.import_calls(stage.write("in/a.wav", stage.samples()[:, ::-1]), caller="right")
    earwitness.export("out.jsonl", audio=True, project=project)
    [path] = Path("out-audio").iterdir()
    assert "Daniel" not in Path("out.jsonl").read_text()
    assert np.mean(loudness(path, stage.utterances[5]) == 0) > 0.5
    assert np.mean(loudness(path, stage.utterances[1]) == 0) < 0.1
    (tmp_path / "other").mkdir()
    earwitness.import_calls("out.jsonl", project=(other := Project("other", transcriber=None)))
    earwitness.score(project=other)
    assert "redacted copy" in earwitness.show("a", project=other).scores["reply_gap"].reason


def test_audio_with_no_transcript_is_not_passed_off_as_muted():
    earwitness.import_calls(Stage().booking().write("a.wav"), caller="left")
    with pytest.raises(InputError, match="turn the transcriber on"):
        earwitness.export("out.jsonl", audio=True)
    assert not list(Path().glob("out*"))


def stored_bytes():
    return b"".join(path.read_bytes() for path in Path(".earwitness").rglob("*") if path.is_file())


def test_redacting_the_store_keeps_the_timing_and_cannot_be_undone_by_an_import():
    project = Project(transcriber=WITH_PARROT)
    path = (
        Stage()
        .booking()
        .write("a.wav", record={"caller_channel": "left", "expected": {"name": "Daniel"}})
    )
    earwitness.import_calls(path)
    earwitness.score(project=project)
    before = earwitness.show("a").scores
    assert earwitness.redact(project=project).copies == [
        str(Path(each).absolute()) for each in ("a.json", "a.wav")
    ]
    assert earwitness.import_calls(path).duplicates == 1
    earwitness.score(project=project)
    after = earwitness.show("a").scores
    assert [after[name].value for name in ("reply_gap", "entities", "recording_ok")] == [
        before[name].value for name in ("reply_gap", "entities", "recording_ok")
    ]
    assert b"daniel" not in stored_bytes().lower()
    assert [each.suffix for each in Path(".earwitness/audio").glob("*/*")] == [".flac"]


@pytest.mark.parametrize(
    "record",
    [
        {
            "prompt": "You are calling Dana Scully at 312-555-0178 (dscully@corp.example). Ours is 800 555 0199."
        },
        {
            "prompt": "## Customer\n- Name: Dana Scully\n- Phone: 312-555-0178\n- Email: dscully@corp.example\n## Us\n- Phone: 800 555 0199"
        },
        {
            "prompt": "Write to dscully@corp.example or ring 800 555 0199.",
            "variables": {"email": "dscully@corp.example"},
        },
        {
            "fields": {"updated_phone": "3125550178", "child_name": "Dana", "api_key": "sk-scully"},
            "prompt": "800 555 0199",
        },
    ],
)
def test_a_callers_details_in_the_prompt_and_the_fields(record):
    written = both("A: Hello.", **record)[1].model_dump_json()
    assert "800 555 0199" in written and not re.search("dana|scully|0178", written, re.IGNORECASE)


def test_a_number_in_a_calls_id_is_redacted_in_the_store_too():
    path = write_json("call_3125550190.json", script("A: Hello."))
    earwitness.import_calls(path)
    earwitness.redact()
    assert earwitness.import_calls(path).duplicates == 1
    assert "5550190" not in earwitness.export("out.csv").path.read_text()
