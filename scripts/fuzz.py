"""Fuzz one of our parsers. Anything but a result or a message of ours is a fault.

pip install atheris
python -m scripts.fuzz files CORPUS -max_total_time=300

Each fault is printed once, and its input is kept in the working folder.
"""

import sys
import tempfile
import traceback
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["earwitness"]):
    from earwitness import Call, EarwitnessError, Metric
    from earwitness.config import settings, suites
    from earwitness.core.call import Record
    from earwitness.core.selection import selection_from_text
    from earwitness.importers import deliveries, files
    from earwitness.importers.call_json import read_call
    from earwitness.importers.document import Reading
    from earwitness.importers.roles import Roles
    from earwitness.line import elevenlabs, pipecat, plain, realtime, rtp, twilio, vapi
    from earwitness.line.call import Line
    from earwitness.line.orders import Dial, Ended
    from earwitness.redaction.calls import Redaction
    from earwitness.simulation import records
    from earwitness.text import phrases
    from earwitness.text.vocabularies import vocabulary
    from earwitness.workflows import agreement, compare, hearing

FOLDER = Path(tempfile.mkdtemp())
TYPES = "name", "phone", "date", "time", "amount", "code", "email", "count", "text"


def saved(name, data):
    (path := FOLDER / name).write_bytes(data)
    return path


def of_files(pick, data):
    path = saved(f"call.{pick(['json', 'jsonl', 'csv', 'txt', 'md'])}", data)
    list(files.find_calls([path], Reading(), lambda *_: []))


def of_tables(pick, data):
    path = saved(f"table.{pick(['csv', 'jsonl'])}", data)
    with suppress(EarwitnessError):
        compare.compare(path, metric="success", baseline="old", candidate="new")
    agreement.agreement(path)


def of_yaml(pick, data):
    path = saved("earwitness.yaml", data)
    pick(
        [
            suites.load_plan,
            lambda _: suites.load_suite([saved("case.yaml", data)]),
            lambda _: settings.load_settings(FOLDER),
        ]
    )(path)


def of_words(pick, data):
    text, language = data.decode(errors="ignore"), pick(["en", "es"])
    one, _, other = text.partition("\n")
    for read in selection_from_text, Metric.parse, phrases.checked:
        with suppress(EarwitnessError, ValueError):
            read(one)
    phrases.plain(text, vocabulary(language))
    with suppress(EarwitnessError):
        hearing.entity(TYPES[len(one) % len(TYPES)], one, other)
    turns = [{"speaker": "agent", "text": one}, {"speaker": "caller", "text": other}]
    with suppress(ValueError):
        given = read_call(
            {"utterances": turns, "language": language}, FOLDER, Roles(), place="", source_id=""
        )
        call = Call(id="c", source="file", source_id="a", **dict(given.record))
    Redaction(call, [], "seed").call()


def of_webhooks(pick, data):
    with suppress(ValueError):
        if (sender := pick(["vapi", "retell", "elevenlabs", "otlp"])) == "otlp":
            deliveries.of_spans(data, is_json=data[:1] == b"{")
        elif deliveries.of_platform(sender, data):
            deliveries.read(sender, [data], Roles())


def of_lines(pick, data):
    codec = pick(
        [
            lambda: twilio.Twilio("CA1", {}),
            lambda: plain.Plain(realtime.FORMAT),
            lambda: vapi.Vapi(realtime.FORMAT),
            lambda: elevenlabs.ElevenLabs(realtime.FORMAT, {}),
            lambda: realtime.Realtime({"audio": {"input": {}}}, greets=True),
            lambda: pipecat.Pipecat(realtime.FORMAT),
            lambda: rtp.Rtp(rtp.Account("+1")),
        ]
    )()
    told = []
    line = Line(Dial("", codec), lambda _: None, told.append, lambda: 1, 0)
    for message in data.split(b"\n\n"):
        line.receive(message, message[:1] == b"{")
    line.end("caller")
    for each in told:
        if isinstance(each, Ended):
            records.tracks(each, [], codec.format)
            Record(**records.reported(each)).model_dump_json()


def main():
    parse, seen = globals()[f"of_{sys.argv.pop(1)}"], set()

    def attempt(data):
        """The first byte makes any choice."""
        try:
            parse(lambda choices: choices[sum(data[:1]) % len(choices)], data[1:])
        except EarwitnessError:
            pass
        except Exception as error:
            ours = [
                e for e in traceback.extract_tb(error.__traceback__) if "earwitness" in e.filename
            ]
            if (place := f"{ours[-1].filename}:{ours[-1].lineno}" if ours else "") not in seen:
                seen.add(place)
                Path(name := f"fault-{parse.__name__}-{len(seen)}").write_bytes(data)
                print(name, place, repr(error)[:200], flush=True)

    atheris.Setup(sys.argv, attempt)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
