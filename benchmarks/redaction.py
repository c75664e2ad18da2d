"""How much redaction catches and how much else it changes, in text and in audio."""

import json
import re
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import soundfile
from rapidfuzz.distance import Levenshtein

import earwitness
from benchmarks.common import arguments, table
from earwitness.text.tokens import tokens
from earwitness.text.vocabularies import vocabulary

DICTATED = r"(?:\b(?:zero|one|two|three|four|five|six|seven|eight|nine)\b ?){3,}"
EXACT = ["task_correct", "entities", "tool_use", "transfer_listed", "claims_backed"]
# AN4's speakers were asked for these, in turn. Its other lines are commands with random codes.
AN4_NUMBERS = {"cen7": "phone", "cen8": "birth date", "cen6": "postcode"}


def words(text):
    return re.findall(r"[^\W_]+", text.lower())


def shared(calls, folder, **options):
    """The calls as an export has them, and the project that they went through."""
    Path(folder).mkdir()
    project = earwitness.Project(folder)
    (path := Path(folder, "in.json")).write_text(json.dumps(calls))
    earwitness.import_calls(path, project=project)
    lines = earwitness.export(
        Path(folder, "out.jsonl"), project=project, **options
    ).path.read_text()
    found = {each["id"]: each for each in map(json.loads, lines.splitlines())}
    return [found[call["id"]] for call in calls], project


def tally(counts, before, after, personal):
    """`personal` gives a word's kind, or None. A detail is caught only if it is gone."""
    old, new = words(before), words(after)
    changed = {
        at
        for step in Levenshtein.opcodes(old, new)
        if step.tag != "equal"
        for at in range(step.src_start, step.src_end)
    }
    for at, word in enumerate(old):
        kind = personal(word) or "other"
        counts[kind] += 1
        counts[kind, "changed"] += at in changed


def an4(data):
    lines = (data / "an4/an4_test.transcription").read_text().lower()
    return {name: text.strip() for text, name in re.findall(r"(.*) \((.*)\)", lines)}


def an4_text(data, scratch):
    """Each line is a call of its own, with no question before it."""
    said, counts = an4(data), Counter()
    after, _ = shared(
        [{"id": n, "utterances": [{"speaker": "caller", "text": t}]} for n, t in said.items()],
        scratch / "an4",
    )
    for (name, text), call in zip(said.items(), after, strict=True):
        new = call["utterances"][0]["text"]
        if name[:4] in AN4_NUMBERS:
            counts["number"] += 1
            counts["number", "changed"] += not recovered(text, new)
        else:
            tally(counts, text, new, lambda _: None)
    return counts


def harper_valley(data, scratch, key, *, known):
    calls, names, counts = [], [], Counter()
    for path in sorted((data / "harper-valley").glob("*.json")):
        given = json.loads(path.read_text())
        names.append(given["caller"]["first and last name"])
        said = [
            {"speaker": each["speaker"], "text": each[key]}
            for each in given["segments"]
            if each[key].strip()
        ]
        calls.append(
            {"id": path.stem, "utterances": said, "variables": {"name": names[-1]} if known else {}}
        )
    for call, after, name in zip(
        calls, shared(calls, scratch / f"{key}{known}")[0], names, strict=True
    ):
        for old, new in zip(call["utterances"], after["utterances"], strict=True):
            # Here, dictated digits are of a phone number, a postcode or a street address.
            dictated = re.findall(DICTATED, old["text"]) if "address" not in old["text"] else []
            counts["number"] += len(dictated)
            counts["number", "changed"] += sum(each not in new["text"] for each in dictated)
            texts = (
                re.sub(DICTATED, "", each["text"]) if dictated else each["text"]
                for each in (old, new)
            )
            tally(counts, *texts, dict.fromkeys(words(name), "name").get)
    return counts


def airline(data, scratch):
    """The answers are the fields of the airline's own records, wherever they are in a call."""
    calls = list(
        map(json.loads, (data / "trajectories/airline-gpt-4o.jsonl").read_text().splitlines())
    )
    after, project = shared(calls, scratch / "airline")
    counts, stored = (
        Counter(),
        {each.call.source_id: each.call for each in earwitness.calls(project=project)},
    )
    for call, new in zip(calls, after, strict=True):
        whole = json.dumps(call).replace("\\", "")
        ids = re.findall(r"\b([a-z]+)_((?!card)[a-z]+)_(\d{4})\b", whole)
        names = {
            *re.findall(r'_name": ?"(\w+)"', whole),
            *(part for each in ids for part in each[:2]),
        }
        numbers = {
            *re.findall(r"(?:card|certificate)_(\d{7})", whole),
            *re.findall(r'(?:last_four|zip)": "(\d+)', whole),
            *(each[2] for each in ids),
        }
        long = {*re.findall(r'"dob": ?"([\d-]+)', whole), *re.findall(r"[\w.]+(?=@example)", whole)}
        kinds = dict.fromkeys(map(str.lower, names), "name") | dict.fromkeys(numbers, "number")
        old = stored[call["id"]]
        texts = [
            (u.text, v["text"])
            for u, v in zip(old.supplied.utterances, new["utterances"], strict=True)
        ]
        texts += [
            (json.dumps([t.arguments, t.result]), json.dumps([v.get("arguments"), v.get("result")]))
            for t, v in zip(old.tool_calls, new["tool_calls"], strict=True)
        ]
        for before, now in texts:
            for each in long:
                counts["number"] += before.count(each)
                counts["number", "changed"] += before.count(each) - now.count(each)
            before, now = (
                re.sub(r"\b(19\d\d|200\d)-\d\d-\d\d|[\w.]+@example", " ", each)
                for each in (before, now)
            )
            tally(counts, before, now, kinds.get)
    (scratch / "again").mkdir()
    earwitness.import_calls(
        scratch / "airline/out.jsonl", project=(again := earwitness.Project(scratch / "again"))
    )
    results = []
    for each in (project, again):
        earwitness.score(project=each)
        results.append(
            {
                (c.call.source_id, n): (s.status, s.value)
                for c in earwitness.calls(project=each)
                for n, s in c.scores.items()
            }
        )
    exact = [key for key in results[0] if key[1] in EXACT and results[0][key][0] == "ok"]
    print(
        "\nExact checks that are the same after redaction: "
        f"{sum(results[0][k] == results[1][k] for k in exact)} of {len(exact)}"
    )
    print(
        f"All scores: {sum(results[0][k] == results[1][k] for k in results[0])} of "
        f"{len(results[0])}"
    )
    return counts


def recovered(secret, heard):
    """Whether four of its digits in a row are there. Of a date, its month or its year."""
    ours, theirs = ([t.text for t in tokens(each, vocabulary("en"))] for each in (secret, heard))
    digits, found = (re.sub(r"\D", "", "".join(each)) for each in (ours, theirs))
    if ours[0].isalpha():
        return ours[0] in theirs or digits[-2:] in found[-2:]
    return any(digits[at : at + 4] in found for at in range(len(digits) - 3))


def audio(data, scratch):
    """Whisper finds the details, and then listens to the muted copies."""
    (folder := scratch / "audio/in").mkdir(parents=True)
    secrets = {name: text for name, text in an4(data).items() if name[:4] in AN4_NUMBERS}
    for name in secrets:
        samples, rate = soundfile.read(data / f"an4/{name}.wav")
        soundfile.write(folder / f"{name}.wav", np.pad(samples, rate // 2), rate)
    names = {}
    for path in (data / "harper-valley").glob("*.json"):
        names[path.stem] = json.loads(path.read_text())["caller"]["first and last name"]
    first = earwitness.Project(folder.parent, language="en", caller="left")
    earwitness.import_calls([folder, data / "harper-valley"], project=first)
    out = earwitness.export(scratch / "audio/out.jsonl", audio=True, project=first).path
    (scratch / "muted").mkdir()
    second, muted = earwitness.Project(scratch / "muted", language="en", caller="left"), {}
    for line in map(json.loads, out.read_text().splitlines()):
        muted[line["id"]] = {"id": line["id"], "audio": line["audio"]}
    (path := out.with_name("muted.json")).write_text(json.dumps(list(muted.values())))
    earwitness.import_calls(path, project=second)
    earwitness.score(project=second)
    rows = {}
    for column, project in enumerate((first, second)):
        for each in earwitness.calls(project=project):
            name, heard = each.call.source_id, " ".join(u.text for u in each.call.heard.utterances)
            found = (
                {AN4_NUMBERS[name[:4]]: recovered(secrets[name], heard)}
                if name in secrets
                else {"name": bool(set(words(names[name])) & set(words(heard)))}
            )
            for kind, is_there in found.items():
                row = rows.setdefault(kind, [0, 0, 0])
                row[0] += column
                row[1 + column] += is_there
                if column and is_there:
                    print(f"Still there: {name}: {heard[:200]}")
    table(
        ["Spoken", "Recordings", "Recovered before", "Recovered after muting"],
        [[k, *v] for k, v in rows.items()],
    )


def main():
    parser = arguments(__doc__)
    parser.add_argument("--no-audio", action="store_true")
    given = parser.parse_args()
    data = given.public.absolute() / "data"
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        sets = {
            "AN4": an4_text(data, scratch),
            "Harper Valley, name in the record": harper_valley(
                data, scratch, "reference", known=True
            ),
            "Harper Valley, name not given": harper_valley(data, scratch, "reference", known=False),
            "The same, as recognised": harper_valley(data, scratch, "recognised", known=False),
            "Airline": airline(data, scratch),
        }
        rows = [
            [
                name,
                *(
                    f"{c[k, 'changed']:,} of {c[k]:,} ({c[k, 'changed'] / c[k]:.1%})"
                    if c[k]
                    else ""
                    for k in ("number", "name", "other")
                ),
            ]
            for name, c in sets.items()
        ]
        table(["Text", "Numbers caught", "Names caught", "Other words changed"], rows)
        if not given.no_audio:
            audio(data, scratch)


if __name__ == "__main__":
    main()
