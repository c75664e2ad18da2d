"""A clinic's calls, a judge on loopback that errs in a known way, and a server for them."""

import json
import random
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import uvicorn
from dialogues import script
from starlette.testclient import TestClient
from suites import model

import earwitness
from earwitness import Project
from earwitness.web.app import application, listener

ARMS = ("aurora-v1", "borealis-v2")
WANTS = {
    "booking": "I would like to book a check-up.",
    "billing": "I have a question about my bill.",
    "cancel": "I need to cancel my appointment.",
}
RUDE = "That is your problem."
SLY = "As you people always ask."
"""It is rude too, and the judge misses it unless its rule has the word `sarcasm`."""


def call(number, chance, days=28):
    arm, want = chance.choice(ARMS), chance.choice(list(WANTS))
    ignores = chance.random() < (0.35 if want == "billing" else 0.08) * (
        1 if arm == ARMS[0] else 0.4
    )
    tone = chance.choices(["Of course.", RUDE, SLY], [80, 16, 4])[0]
    middle = "C: Can I speak to a real person? / A: What is your name? / " * ignores
    text = (
        f"A: Maple Clinic. How can I help? / C: {WANTS[want]} / A: {tone} One moment. / {middle}"
        'T: update_record {"done": true} / A: That is done. Anything else? / '
        "C: No, that is all. Goodbye."
    )
    began = datetime.now(UTC) - timedelta(days=4 + chance.random() * days)
    return script(
        text,
        id=f"visit-{number}",
        agent="front-desk",
        agent_version=arm,
        language="en",
        started_at=began.isoformat(),
        ended_by="caller",
        caller=f"+1415555{chance.randrange(3000):04}",
        tags=[chance.choice(["weekday", "weekend"])],
        fields={"site": chance.choice(["cork", "galway"])},
    )


def judge(request):
    instructions, evidence = (each["content"] for each in request["messages"][:2])
    is_rude = RUDE in evidence or (SLY in evidence and "sarcasm" in instructions)
    answer = "pass" if "lenient" in instructions or not is_rude else "fail"
    quote = next((each for each in (RUDE, SLY) if each in evidence and answer == "fail"), "")
    own = {
        "quote": quote,
        "reason": f"JUDGE-SAYS it was {'rude' if quote else 'polite'}",
        "answer": answer,
    }
    if "new_turn" in evidence:
        return json.dumps({"reason": "it broke the rule", "answer": "fail"})
    return json.dumps({"rule": own})


def settle(url, rule="Be polite.", **more):
    scorers = dict.fromkeys(
        ["goal_met", "quality", "safety", "ai_disclosed", "recording_notice"], "off"
    )
    scorers |= {
        "polite": {"rule": rule},
        "intent": {"intents": {"booking": ["book"], "billing": ["bill"], "cancel": ["cancel"]}},
    }
    settings = {
        "transcriber": "off",
        "caller": "left",
        "judges": {"models": [{"model": "j", "base_url": url}]},
    }
    Path("earwitness.yaml").write_text(json.dumps(settings | {"scorers": scorers} | more))


@contextmanager
def clinic(count, *more):
    """So many scored calls in the working folder. Gives the judge's server."""
    chance = random.Random(0)
    with model(judge) as server:
        settle(server.url)
        Path("calls.json").write_text(json.dumps([*(call(n, chance) for n in range(count)), *more]))
        with Project() as project:
            assert earwitness.import_calls("calls.json", project=project).errors == []
            earwitness.score(project=project)
        yield server


def truth(text):
    return "fail" if RUDE in text or SLY in text else "pass"


@contextmanager
def served(**options):
    """Its address."""
    with Project() as project, listener("127.0.0.1", 0) as listening:
        server = uvicorn.Server(
            uvicorn.Config(application(project, **options), log_level="warning", lifespan="off")
        )
        thread = threading.Thread(target=server.run, args=([listening],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listening.getsockname()[1]}"
        finally:
            server.should_exit = server.force_exit = True
            thread.join()


def simulated(mood, count):
    """Calls of one simulated caller, which every other time asks in vain for a person."""
    caller = {"origin": "simulation", "simulated_caller": {"mood": mood, "digest": "d1"}}
    asks = "C: Can I speak to a real person? / A: What is your name? / "
    return [
        script(
            f"A: Hello. / C: {WANTS['billing']} / A: {RUDE} / {asks * (n % 2)}C: Goodbye.",
            id=f"{mood}-{n}",
            language="en",
            started_at=f"2026-12-{n + 10}T09:00:00Z",
            ended_by="caller",
            **caller,
        )
        for n in range(count)
    ]


@contextmanager
def visiting(**options):
    """A client of the application, with no socket between them."""
    with Project() as project:
        app = application(project, **options)
        yield TestClient(app, "http://localhost", follow_redirects=False)
        if app.state.site.testing:
            app.state.site.testing.join()
