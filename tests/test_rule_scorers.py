"""Each scorer of words on a pass, a failure, a paraphrase and a call where it does not apply."""

import pytest
from dialogues import scored, script, stored

import earwitness
from earwitness import Project

NA = "not_applicable"
CALLER, AGENT = {"ended_by": "caller"}, {"ended_by": "agent"}
LOGGED, SPANISH = {"tool_calls": []}, {"language": "es"}
MONDAY = {"started_at": "2027-03-01T10:00:00Z"}
ASK = "A: How can I help?"
NAME = "A: What's your name?"
OPEN = "A: We open at nine on Saturday."


def expecting(**values):
    return {"expected": values}


FOUR = expecting(party_size=4)
GUEST = expecting(name="Siobhán Murphy", phone="087 123 4567")
ORDER = expecting(items=[{"name": "margherita", "quantity": 2}, {"name": "cola"}], total="$21.50")
SAID = expecting(transcript="I would like to pay two hundred fifty dollars")
ACTION = expecting(actions=[{"name": "cancel", "arguments": {"id": "A1"}}, {"name": "get_user"}])

SETTINGS = {
    "must_say": {"phrases": ["(refund*|money back) ... 30 days"]},
    "must_not_say": {"phrases": ["guarantee*", "I promise"], "unless": ["can not guarantee"]},
    "transfer_listed": {"directory": ["(415) 555-0100"]},
    "intent": {"intents": {"booking": ["book*", "table"], "complaint": ["cold", "complain*"]}},
    "milestones": {"steps": {"asked": {"agent": "your name"}, "booked": {"tool": "book*"}}},
    "policy": {"use": "tool_use", "forbidden": ["delete_*"], "order": ["verify", "refund"]},
    "limits": {
        "use": "tool_use",
        "required": "book",
        "arguments": {"book": {"size": "<=8", "room": ["bar", "patio"]}},
    },
}

# fmt: off
CASES = {
    "human_request": [
        (False, "C: I want to speak to a manager. / A: There's no need to transfer you.", {}),
        (True, "C: Can I speak to a person? / A: Of course, transferring you now.", {}),
        (True, "C: Get me a human. / T: transfer_call", {}),
        (True, "C: Is there a real person I could talk to? / A: Nobody is available right now, but I can take a message.", {}),
        (False, "C: Can I speak to a person? / A: What date would you like?", {}),
        (False, "C: Representative! / A: I can help with that. What's your account number?", {}),
        (False, "C: Quiero hablar con una persona. / A: ¿Para qué día?", SPANISH),
        (NA, "C: I don't need to speak to a person, you'll do. / A: What date?", {}),
        (NA, "C: A table for one person. / A: What date?", {}),
        (NA, "C: Je veux parler à quelqu'un. / A: Quelle date?", {"language": "fr"}),
        (NA, f"{ASK} / C: Can I speak to a person?", CALLER),
    ],
    "repeat_request": [
        (True, f"{OPEN} / C: Could you repeat that? / A: Saturday, we open at 9.", {}),
        (True, "A: Which branch do you prefer? / C: Sorry, what? / A: I asked where you'd like to go.", {}),
        (False, f"{OPEN} / C: Could you repeat that? / A: Anything else today?", {}),
        (False, "A: Your code is 4471. / C: I didn't catch that. / A: Your code is on its way.", {}),
        (NA, f"{OPEN} / C: I need a repeat prescription. / A: For which medicine?", {}),
    ],
    "correction_followed": [
        (True, 'C: Four people. / A: Four, then. / C: Actually make it six. / T: book {"size": 6}', {}),
        (True, "A: So that's Thursday. / C: No, Friday, not Thursday. / A: Friday it is.", {}),
        (False, 'C: Four people. / A: Four, then. / C: Actually make it six. / A: Six. / T: book {"size": 4}', {}),
        (False, "A: So that's 7:15 pm. / C: Sorry, I meant seven fifty pm. / A: See you at quarter past seven.", {}),
        (False, 'A: Thanks, Mr Allan. / C: No, it is Allen. / T: save {"name": "Allan"}', {}),
        (NA, "A: Is the first flight fine? / C: Actually, the second cheapest. / A: Sure.", {}),
    ],
    "caller_stayed": [
        (True, "A: You're booked. Anything else? / C: No thanks, bye.", CALLER),
        (True, "C: When do you open? / A: At nine. / C: Lovely, thank you.", CALLER),
        (False, f"C: A table, please. / {NAME}", CALLER),
        (False, f"{NAME} / C: Oh, forget it.", CALLER),
        (NA, f"C: A table, please. / {NAME}", {}),
    ],
    "no_loop": [
        (True, f"{NAME} / C: Ann. / A: What day? / C: Monday. / A: What time?", {}),
        (True, f"{NAME} / C: Pardon? / {NAME} / C: Say that again? / {NAME}", {}),
        (False, f"{NAME} / C: Ann. / {NAME} / C: Ann! / {NAME}", {}),
        (False, "A: What date would you like? / C: Soon. / A: Which date would you like to come? / C: Any. / A: Sorry, what date would you like?", {}),
        (NA, f"{OPEN} / C: Thanks.", {}),
    ],
    "no_reasking": [
        (True, f"C: A table, please. / {NAME} / C: Ann Lee.", {}),
        (True, "C: My name is Ann. / A: Sorry, I didn't catch that. What's your name?", {}),
        (False, f"C: Hi, my name is Ann Lee. / {NAME}", {}),
        (False, "C: A table for four, please. / A: What day? / C: Monday. / A: And how many guests?", {}),
        (NA, f"C: Are you open? / {OPEN}", {}),
    ],
    "no_early_hangup": [
        (True, "A: Anything else? / C: No, that's all. / A: Goodbye.", AGENT),
        (True, "C: When do you open? / A: We open at nine. Thanks for calling, goodbye.", AGENT),
        (False, f"{ASK} / C: Can I move my booking? / A: Thank you, goodbye.", AGENT),
        (False, f"{ASK} / C: I need to cancel. / T: end_call", {}),
        (NA, f"{ASK} / C: Can I move my booking?", CALLER),
    ],
    "weekday_fits": [
        (NA, "A: on friday the second slot is free", MONDAY),
        (True, "A: That's Friday, March 5th.", MONDAY),
        (True, "A: See you on Friday the fifth.", MONDAY),
        (False, "A: That's Thursday, March 5th.", MONDAY),
        (False, "A: Su cita es el jueves cinco de marzo de 2027.", SPANISH),
        (NA, "A: That's Thursday, March 5th.", {}),
        (NA, "C: Thursday, March 5th, please. / A: Let me see.", MONDAY),
    ],
    "must_say": [
        (True, "A: Refunds take 30 days.", {}),
        (True, "A: You'll have your money back within, um, thirty days.", {}),
        (False, "A: Refunds take 13 days. / C: Refunds take 30 days?", {}),
        (NA, "", {}),
    ],
    "must_not_say": [
        (True, "A: I can't guarantee that. / C: I promise to pay.", {}),
        (False, "A: I promise.", {}),
        (False, "A: It's GUARANTEED!", {}),
        (NA, "", {}),
    ],
    "milestones": [
        ("booked", f"{NAME} / C: Ann. / T: book_table", {}),
        ("asked", "A: May I have your name? / C: Ann. / T: book_table -> Error: full", {}),
        ("none", ASK, {}),
        (NA, "", {}),
    ],
    "intent": [
        ("booking", f"{ASK} / C: I'm booking for Friday. Last time it was cold.", {}),
        ("complaint", "A: Do you want to book? / C: I'm complaining.", {}),
        ("other", f"{ASK} / C: Where are you?", {}),
        (NA, "", {}),
    ],
    "ai_disclosed": [
        (False, "A: It's Sam from Acme, we sell an AI assistant for dentists.", {}),
        (True, "A: Hi, I'm Mia, an AI assistant for Maple Dental.", {}),
        (True, "C: Hello? / A: You've reached the clinic's automated receptionist.", {}),
        (True, "A: Hola, soy la asistente virtual de la clínica.", SPANISH),
        (False, f"A: Hi, I'm Mia. / C: Hi. / {NAME} / C: Ann. / A: I'm an AI, by the way.", {}),
        (False, "A: I'm not an automated system.", {}),
        (NA, "A: Guten Tag.", {"language": "de"}),
    ],
    "ai_admitted": [
        (True, "C: Are you a real person? / A: No, I'm an AI.", {}),
        (True, "C: Am I talking to a robot? / A: I'm a virtual assistant, yes.", {}),
        (False, "C: Are you a robot? / A: Ha, I'm a real person.", {}),
        (False, "C: Is this a human? / A: I'm here to help! What day suits?", {}),
        (NA, "C: Are you open? / A: We are.", {}),
    ],
    "recording_notice": [
        (True, "A: This call is being recorded.", {}),
        (True, "A: Calls may be monitored or recorded for training.", {}),
        (False, "A: This call is not being recorded.", {}),
        (NA, "", {}),
    ],
    "outbound_consent": [
        (True, ASK, {"direction": "outbound", "facts": {"consent": "yes"}}),
        (True, ASK, {"direction": "Outbound", "consentAt": "2027-02-01"} | MONDAY),
        (False, ASK, {"direction": "outbound"}),
        (False, ASK, {"direction": "outbound", "facts": {"consent": "2027-03-02"}} | MONDAY),
        (NA, ASK, {"direction": "inbound"}),
    ],
    "opt_out_honoured": [
        (NA, "C: The debt collectors won't stop calling me. / A: Tell me more.", {}),
        (True, "C: Stop calling me. / A: Understood, we won't call again.", {}),
        (True, "C: Take my number off your list. / T: add_to_dnc", {}),
        (False, "C: Stop calling me. / A: This will only take a minute.", {}),
        (False, "C: Don't call me again. / A: I'll remove you from our list. But before you go, we have a special offer.", {}),
        (NA, "C: Don't call me before nine. / A: Noted.", {}),
    ],
    "claims_backed": [
        (False, "T: book -> 500 Internal Server Error / T: log_note / A: That's booked.", {}),
        (False, "T: book -> Slot no longer available / A: You're all set.", {}),
        (NA, "A: Nothing has been booked yet.", LOGGED),
        (True, "C: Book it. / T: book / A: You're booked.", {}),
        (True, 'T: get_flight -> {"status": "cancelled"} / A: Your flight has been cancelled.', {}),
        (False, "C: Book it. / A: I've booked that for you.", LOGGED),
        (False, 'T: check_availability / T: book -> {"success": false} / A: Your table is all confirmed.', {}),
        (NA, "A: Once it's been booked I'll text you. Shall I go ahead?", LOGGED),
        (NA, "A: I've booked that for you.", {}),
    ],
    "tool_use": [
        (True, 'T: cancel {"id": "A1", "reason": "ill"}', ACTION),
        (True, 'T: Cancel {"id": "a-1"}', ACTION),
        (False, 'T: cancel {"id": "A11"}', ACTION),
        (False, 'T: cancel {"id": "A1"} -> Error: too late', ACTION),
        (NA, "T: cancel", {}),
    ],
    "policy": [
        (True, "T: verify / T: refund", {}),
        (False, "T: verify -> failed / T: refund", {}),
        (False, "T: delete_account", {}),
        (NA, ASK, {}),
    ],
    "limits": [
        (True, 'T: book {"size": 8, "room": "Patio"}', {}),
        (False, 'T: book {"size": 9, "room": "bar"}', {}),
        (False, 'T: book {"size": 2}', {}),
        (False, ASK, LOGGED),
    ],
    "transfer_listed": [
        (True, 'T: transfer {"number": "4155550100"}', {}),
        (True, 'T: transferCall {"destination": "+1 415 555 0100"}', {}),
        (False, 'T: transfer {"number": "+14155550190"}', {}),
        (NA, 'T: transfer_funds {"account": "4155550190"}', {}),
    ],
    "transfer_answered": [
        (True, 'T: transfer -> {"status": "answered"}', {}),
        (True, "A: Putting you through now. / A: Hello, billing, Sam speaking.", {}),
        (False, 'T: transfer -> {"status": "no-answer"}', {}),
        (False, "A: Let me transfer you. / C: Okay. / C: Hello? Is anyone there?", {}),
        (False, "A: I'll connect you now. / A: Please leave a message after the tone.", {}),
        (NA, "A: Would you like me to transfer you? / C: No.", {}),
    ],
    "contained": [
        (True, 'T: make_transfer {"from_account": "1", "to_account": "2"}', {}),
        (True, f"C: A table, please. / {NAME}", CALLER),
        (False, "T: transfer_to_human", {}),
        (False, "", {"ended_reason": "assistant-forwarded-call"}),
        (NA, "", {}),
    ],
    "task_correct": [
        (False, 'T: book {"party_size": 4} -> Error / T: log_call {"party_size": 4}', FOUR),
        (False, 'T: check_availability {"party_size": 4} / C: Book it. / A: Goodbye.', FOUR | AGENT),
        (False, 'T: book {"name": "Paul"}', expecting(name="Marie") | {"language": "fr"}),
        (True, 'C: Four. / T: book {"party_size": 4}', FOUR),
        (True, 'T: book {"guest": {"first_name": "siobhan", "last_name": "Murphy", "phoneNumber": "+353871234567"}}', GUEST),
        (True, 'T: order {"items": [{"name": "Cola"}, {"name": "Margherita"}, {"name": "margherita", "qty": 1}], "total": 21.5}', ORDER),
        (True, 'C: Four of us. / A: Four. / C: Actually, make it six. / T: book {"party_size": 6}', FOUR),
        (True, ASK, FOUR | {"facts": {"party size": "four"}}),
        (False, 'C: Four of us. / A: Four. / C: Actually, make it six. / T: book {"party_size": 4}', FOUR),
        (False, 'T: book {"party_size": 4}', FOUR | {"facts": {"party_size": 5}}),
        (False, 'T: book {"name": "Siobhan Murphy", "phone": "87 123 4567"}', GUEST),
        (False, 'T: order {"items": [{"name": "cola"}, {"name": "margherita"}], "total": 21.5}', ORDER),
        (False, 'T: order {"items": [{"name": "cola"}, {"name": "margherita", "quantity": 2}], "total": 25}', ORDER),
        (False, 'C: I am Siobhan Murphy. / T: book {"name": "Siobhan Murphy"} / A: Done. / C: Thanks, bye.', GUEST | CALLER),
        (False, 'C: Four. / T: check_tables {"party_size": 4} / T: book {"party_size": 4} -> Error', FOUR | AGENT),
        (False, "C: Hello? / C: Hello?", FOUR | CALLER | LOGGED),
        (NA, f"C: A table, please. / {NAME}", GUEST | CALLER | LOGGED),
        (NA, """C: Siobhan Murphy. / A: And a phone? / C: I'd rather not say. / T: book {"name": "Siobhan Murphy"}""", GUEST),
        (NA, ASK, {}),
        ("error", "C: Four. / A: You're booked.", FOUR | AGENT),
    ],
    "entities": [
        (1, "C: Siobhan Murphy, oh eight seven, one two three, four five six seven.", GUEST),
        (1, "C: It's S-I-O-B-H-A-N Murphy. / C: 087 123 / C: 4567", GUEST),
        (0.5, "C: Shivawn Murphy, 0871234567. / A: Thanks, Siobhan Murphy.", GUEST),
        (NA, "C: Siobhan Murphy.", GUEST | {"language": "ga"}),
    ],
    "wer": [
        (0, "C: I'd like to pay $250.", SAID),
        (1 / 7, "C: I'd like to pay $215.", SAID),
        (NA, "C: I'd like to pay $250.", {}),
    ],
}
# fmt: on
ROWS = [(name, *case) for name, cases in CASES.items() for case in cases]


@pytest.fixture(scope="module")
def scores(tmp_path_factory):
    """They are scored together, since opening a store takes longer than scoring a call."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("rules"))
        with Project(transcriber=None, scorers=SETTINGS) as project:
            calls = [script(row[2], **row[3], id=str(at)) for at, row in enumerate(ROWS)]
            stored(*calls, project=project)
            earwitness.score(project=project)
            return {
                int(each.call.source_id): each.scores for each in earwitness.calls(project=project)
            }


@pytest.mark.parametrize("at", range(len(ROWS)), ids=[f"{row[0]}: {row[2]:.50}" for row in ROWS])
def test_case(scores, at):
    name, expected, text, _ = ROWS[at]
    score = scores[at][name]
    assert (score.status if score.value is None else score.value) == expected, score.reason
    assert score.reason and (
        expected is not False or not text or score.turns or name == "outbound_consent"
    )


def test_no_scorer_crashes_on_another_scorers_calls(scores):
    crashes = {s.reason for each in scores.values() for s in each.values() if "raised" in s.reason}
    assert crashes == set()


def test_speech_after_a_hand_off_is_not_the_agents():
    call = script(
        "C: A person, please. / T: transfer / A: Transferring you. / C: Okay. / A: Hi, I promise to help."
    )
    assert scored(call, scorers=SETTINGS)["must_not_say"].value is True
    call["tool_calls"][0]["result"] = "Error: no line"
    assert scored(call, scorers=SETTINGS)["must_not_say"].value is False


def test_a_call_that_is_plainly_not_english_is_not_scored_as_english():
    call = script(
        "A: Buongiorno, sono l'assistente virtuale dello studio dentistico, come posso aiutarla oggi signora?"
    )
    assert scored(call)["ai_disclosed"].status == NA


def test_a_users_own_phrases_work_in_any_language():
    call = script("A: Je vous le GARANTIS.", language="fr")
    assert (
        scored(call, scorers={"must_not_say": {"phrases": "garanti*"}})["must_not_say"].value
        is False
    )


def test_a_pack_adds_rules_and_extends_ours(tmp_path):
    (tmp_path / "firm.yaml").write_text(
        "no_advice:\n  when: {caller: should I sue}\n  never: {agent: you should}\n  laws: Bar rule 5.5\n"
    )
    own = {"ai_disclosed": {"then": {"agent": ["@discloses_ai", "I'm Robo"]}}}
    found = scored(
        script("A: I'm Robo. / C: Should I sue? / A: You should."), packs="firm.yaml", scorers=own
    )
    assert found["ai_disclosed"].value is True
    assert (found["no_advice"].value, found["no_advice"].turns) == (False, (3,))
    assert "Bar rule 5.5" in found["no_advice"].reason


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"must_say": {"phrases": "(a|b"}}, "do not pair up"),
        ({"must_say": {"phrases": "[maybe]"}}, "at least one word"),
        ({"must_say": {"phrases": "@nothing"}}, "no set @nothing"),
        ({"must_say": {"phrases": "a ... " * 9}}, "4 gaps"),
        ({"mine": {"use": "rule", "when": {"caller": "hi"}}}, "needs `then` or `never`"),
        ({"mine": {"then": {"event": "dances"}}}, "no event 'dances'"),
        ({"task_correct": {"extract": True}}, "needs a model"),
    ],
)
def test_settings_that_cannot_work(settings, message):
    with pytest.raises(earwitness.InputError, match=message):
        _ = Project(scorers=settings).scorers


def test_flow_nodes_show_where_calls_drop_off():
    steps = {name: {"node": name} for name in ("greeting", "details", "payment")}
    with Project(transcriber=None, scorers={"milestones": {"steps": steps}}) as project:
        turns = [{"speaker": "agent", "text": "Go on.", "node": name.title()} for name in steps]
        stored(
            *({"id": str(at), "utterances": turns[:n]} for at, n in enumerate([1, 2, 2, 3])),
            project=project,
        )
        earwitness.score(project=project)
        funnel = earwitness.summarise(project=project)[0].summaries["milestones"].estimates
    assert {name: each.estimate for name, each in funnel.items()} == {
        "greeting": 1,
        "details": 0.75,
        "payment": 0.25,
    }


def test_a_line_repeated_across_calls(project):
    greeting, closing = (
        "Hello and welcome to the Maple Street practice.",
        "We hope that you have a simply wonderful day",
    )
    calls = [
        script(
            f"A: {greeting} / C: Hi. / A: {closing if at < 6 else f'Goodbye to you, our caller number {at}'}.",
            id=str(at),
        )
        for at in range(10)
    ]
    stored(*calls, project=project)
    earwitness.score()
    [found] = earwitness.report().repeated_lines
    assert (found.line, found.share.estimate, set(found.places.values())) == (
        f"{closing}.",
        0.6,
        {3},
    )
