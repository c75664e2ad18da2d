"""Each step as a command and in Python, in an order in which they can run.

A step that is a function prepares for the next, and is not timed.
"""

import shutil
from pathlib import Path
from typing import NamedTuple

import earwitness
from benchmarks.speed import inputs


class Step(NamedTuple):
    name: str
    command: str | None
    python: str | None = None
    """With all of earwitness's names. Both may use {url}, {platform} and {tenth}, of the size."""


FIXED = [
    Step("`--help`", "--help"),
    Step("`init`", "init"),
    Step("`doctor`", "doctor"),
    Step("`power`", "power --rate 0.8 --change 0.05", "power(rate=0.8, change=0.05)"),
    Step("`demo`", "demo --into a"),
    Step("`demo replay`", "demo replay --into b"),
    Step("`demo bakeoff`", "demo bakeoff --into c"),
]
FILES = [
    Step("`timing`, WAV", "timing call.wav --caller left", "timing('call.wav', caller='left')"),
    Step("`timing`, MP3", "timing call.mp3 --caller left", "timing('call.mp3', caller='left')"),
    Step(
        "`wer`",
        "wer said.txt heard.txt",
        "wer(open('said.txt').read(), open('heard.txt').read())",
    ),
    Step(
        "`entities`",
        "entities rows.jsonl",
        "import json; [entity(**json.loads(e)) for e in open('rows.jsonl')]",
    ),
    Step(
        "`compare`, with a report",
        "compare runs.csv --metric success --baseline old -o c.html",
        "report_comparison(compare('runs.csv', metric='success', baseline='old'), 'c.html')",
    ),
    Step(
        "`power --from`",
        "power --from runs.csv --metric success --change 0.05",
        "noise('runs.csv', metrics='success', change=0.05)",
    ),
    Step("`agreement`", "agreement labels.csv", "agreement('labels.csv')"),
]
RECORDINGS = [
    Step("`import --dry-run`", "import calls --dry-run", "preview('calls')"),
    Step("`import`", "import calls", "import_calls('calls')"),
    Step("`score`", "score", "score()"),
    Step("`report`", "report", "report(path='report.html')"),
    Step(
        "`calls export --audio`",
        "calls export all.jsonl --audio --no-redact",
        "export('all.jsonl', audio=True, redact=False)",
    ),
    Step("`admin backup`", "admin backup copy"),
    lambda _: Path(".earwitness").rename("old"),
    Step("`admin restore`", "admin restore copy"),
]
CONVERSATIONS = [
    Step("`import`", "import calls.jsonl", "import_calls('calls.jsonl')"),
    Step("`import --facts`", "import --facts facts.csv", "import_facts('facts.csv')"),
    Step("`score`", "score", "score()"),
    Step("`score` again", "score", "score()"),
    Step("`calls`", "calls --json", "sum(1 for _ in calls())"),
    Step("`show`", "show t7", "show('t7')"),
    Step("`report`", "report", "report(path='report.html')"),
    Step("`summarise()`", None, "summarise()"),
    Step("`data_frame()`", None, "data_frame()"),
    Step(
        "`compare`",
        "compare --metric contained --baseline v0 --candidate v1",
        "compare(metric='contained', baseline='v0', candidate='v1')",
    ),
    Step("`calls export`, redacted", "calls export all.jsonl", "export('all.jsonl')"),
    Step(
        "`freeze`, one",
        "freeze t7 --turn 2 --suite one --says booked",
        "freeze('t7', 2, 'one', expect=dict(says='booked'))",
    ),
    Step(
        "`freeze`, a tenth",
        "freeze --score contained=fail --suite cases --says booked --limit {tenth}",
        "freeze_all(Selection(scores=['contained=fail']), 'cases', expect=dict(says='booked'),"
        " limit={tenth})",
    ),
    Step(
        "`replay`, those",
        "replay cases --base-url {url} --model m",
        "replay('cases', base_url='{url}', model='m')",
    ),
    inputs.replay_plan,
    Step("`run --dry-run`", "run plan.yaml --dry-run", "dry_run('plan.yaml')"),
    Step("`run`, two arms", "run plan.yaml", "run('plan.yaml')"),
    Step("`runs`", "runs", "runs()"),
    Step("`runs show`, a report", "runs show -o r.html", "report_run(show_run(), 'r.html')"),
    Step("`runs score`", "runs score", "rescore('last')"),
    Step(
        "`label start`, a tenth",
        "label start contained --rater a --rater b --size {tenth}",
        "start_round('contained', ['a', 'b'], size={tenth})",
    ),
    Step(
        "`label export`", "label export last a.csv --rater a", "export_labels('last', 'a', 'a.csv')"
    ),
    lambda _: inputs.filled_sheet(),
    Step("`label import`", "label import a.csv", "import_labels('a.csv')"),
    Step("`agreement`, of that round", "agreement", "calibration('contained')"),
    Step("`admin status`", "admin status"),
    Step("`admin retry`", "admin retry"),
    Step("`admin tokens`", "admin tokens"),
    lambda _: shutil.copytree(".", f"../{Path.cwd().name}-served"),
    Step("`calls erase`, one", "calls erase t9", "erase(Selection(ids=[show('t9').call.id]))"),
    Step("`calls redact`", "calls redact --origin production --yes", "redact()"),
    inputs.judge,
    Step("`score --pair`", "score --pair t1 t2", "judge_pair('t1', 't2')"),
]
BAKE_OFF = [
    lambda _: earwitness.import_calls("ours.json"),
    Step("`split`", "split", "split('split')"),
    Step("`register`", "register plan.yaml", "register('plan.yaml')"),
    lambda _: inputs.vendors_calls(),
    Step("`run`, imported calls", "run plan.yaml", "run('plan.yaml')"),
    Step("`runs unblind`", "runs unblind", "unblind()"),
    Step("`bundle`", "bundle", "bundle()"),
    Step("`verify`", "verify evidence.zip", "verify('evidence.zip')"),
    Step("`audit`", "audit evidence.zip", "audit('evidence.zip', 'audit.html')"),
]
PULL = [
    Step(
        "`import --from vapi`",
        "import --from vapi --base-url {platform} --no-recordings",
        "pull('vapi', base_url='{platform}', recordings=False)",
    ),
    Step("`show --original`", f"show id{7:032} --original", f"originals('id{7:032}')"),
]
GROUPS = {
    "fixed": ("No input", lambda *_: None, FIXED, [1]),
    "files": (
        "2 minutes of audio, 1,000 words or entities, or 10,000 rows",
        inputs.loose_files,
        FILES,
        [1000, 10_000],
    ),
    "recordings": ("30 one-minute recordings", inputs.recordings, RECORDINGS, [30, 300]),
    "conversations": (
        "200 airline conversations",
        inputs.conversations,
        CONVERSATIONS,
        [200, 2000],
    ),
    "pull": ("200 calls on a mock platform", lambda *_: None, PULL, [200, 2000]),
    "bake-off": ("50 held-out cases, two vendors", inputs.buyers, BAKE_OFF, [50, 500]),
}
