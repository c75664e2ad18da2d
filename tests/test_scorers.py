"""Each built-in scorer, on calls whose speech is written down and not listened to."""

import pytest

from earwitness import Call, InputError, Score, Span, Word, scorer
from earwitness.audio import turns
from earwitness.core.listening import Lane, Listening
from earwitness.core.transcript import Transcript, Utterance
from earwitness.scorers import TOPICS, overlap, speech, waiting
from earwitness.text.language import plainly_not_english

C, A = "caller", "agent"


def call(*events, until=None, tones=(), words=True, **record):
    """Each event is a speaker, a start, an end and, perhaps, what was said."""
    lanes = {
        party: Lane(
            tuple(Span(start, end) for who, start, end, *_ in events if who == party),
            tones=tuple(Span(*each) for each in tones if party == A),
        )
        for party in (C, A)
    }
    until = until or max(event[2] for event in events) + 500
    listening = Listening(
        until, lanes, *turns.replies(*lanes.values()), turns.overlaps(*lanes.values())
    )
    said = tuple(
        Utterance(
            turn=turn,
            speaker=who,
            text=text[0],
            start_ms=a,
            end_ms=b,
            words=(Word(text=text[0], start_ms=a, end_ms=b),),
        )
        for turn, (who, a, b, *text) in enumerate(events, 1)
        if text
    )
    heard = Transcript(kind="heard", source="test", utterances=said) if said and words else None
    return Call(id="c", source="test", source_id="c", listening=listening, heard=heard, **record)


@pytest.mark.parametrize(
    "scorer", TOPICS["Timing"] + TOPICS["Recording"], ids=lambda scorer: scorer.name
)
def test_no_audio_is_never_a_number(scorer):
    score = scorer(Call(id="c", source="test", source_id="c"))
    assert (score.status, score.value) == ("not_applicable", None)


def test_each_reply_gap_is_an_observation_and_slow_ones_are_findings():
    example = call(
        (C, 0, 1000),
        (A, 1500, 3000),
        (C, 4000, 5000),
        (A, 8000, 9000),
        (C, 10_000, 11_000),
        (A, 11_700, 12_000),
    )
    score = waiting.reply_gap(example)
    assert (score.value, [each.value for each in score.observations]) == (700, [500, 3000, 700])
    assert [(each.span, each.severity) for each in score.findings] == [(Span(5000, 8000), 1.5)]
    assert len(waiting.reply_gap.using(slow_ms="600")(example).findings) == 2


def test_a_scorer_may_be_annotated_with_names_that_only_a_type_checker_has():
    @scorer()
    def counted(
        call: Unknown,  # noqa: F821
        sizes: tuple[int, ...] = (),
        outer: Unknown[int] = None,  # noqa: F821
        inner: list[Unknown] | None = None,  # noqa: F821
    ):
        return Score.of(len(sizes), "")

    assert counted.using(sizes=["3"]).settings == {"sizes": (3,), "outer": None, "inner": None}
    for name in "outer", "inner":
        with pytest.raises(InputError, match=f"counted: the type of `{name}` is not defined"):
            counted.using(**{name: ["3"]})


def test_the_greeting_is_timed_from_the_end_of_the_ringing():
    assert (
        waiting.time_to_greeting(call((A, 7000, 9000), tones=[(0, 2000), (4000, 6000)])).value
        == 1000
    )


def test_a_caller_who_opens_the_call_has_no_greeting_but_one_who_gives_up_waiting_does():
    assert (
        waiting.time_to_greeting(call((C, 500, 1000), (A, 2000, 3000))).status == "not_applicable"
    )
    assert waiting.time_to_greeting(call((C, 6000, 6500), (A, 7000, 9000))).value == 7000


@pytest.mark.parametrize(
    ("example", "count"),
    [
        (call((A, 0, 1000), (C, 2000, 3000), (C, 9000, 9500), (A, 10_000, 11_000)), 1),
        (call((A, 0, 1000), (C, 2000, 3000), (A, 9000, 11_000)), 0),
        (call((A, 0, 1000), (C, 2000, 2600, "Is it open?"), until=9000), 1),
        (call((A, 0, 1000), (C, 2000, 3800, "No, that's all, thanks."), until=9000), 0),
        (call((A, 0, 1000), (C, 2000, 2400), until=9000), 0),
        (call((A, 0, 1000), (C, 2000, 3000), (C, 9000, 9500), tones=[(3500, 8500)]), 0),
        (call((C, 500, 900), until=2500), 1),
    ],
    ids=[
        "asks again",
        "slow reply",
        "call ends",
        "farewell",
        "brief last word",
        "on hold",
        "agent never speaks",
    ],
)
def test_unanswered_turns(example, count):
    assert waiting.unanswered_turns(example).value == count


@pytest.mark.parametrize(
    ("example", "count"),
    [
        (call((C, 0, 1000), (A, 6000, 7000)), 1),
        (call((A, 0, 1000), (C, 9000, 9500)), 0),
        (call((A, 0, 1000, "One moment."), (A, 9000, 9500)), 1),
        (call((A, 0, 1000, "What is your number?"), (A, 9000, 9500)), 0),
        (call((A, 0, 1000, "Let me check that."), (C, 23_000, 23_500, "Hello?")), 1),
        (call((A, 0, 1000, "Sure. One moment, please."), until=50_000), 1),
        (call((A, 0, 1000, "Let me check. It is open."), (C, 7000, 7500, "Good.")), 0),
        (call((C, 0, 1000), (A, 9000, 9500), tones=[(1500, 8500)]), 0),
        (call((C, 0, 1000), (A, 1500, 2000), until=20_000), 0),
    ],
    ids=[
        "slow reply",
        "caller thinks",
        "agent stalls",
        "agent asks again",
        "agent never comes back",
        "agent never comes back, and the call ends",
        "agent has checked",
        "hold music",
        "call is over",
    ],
)
def test_dead_air(example, count):
    assert waiting.dead_air(example).value == count


def overlapped(text, length_ms=500, **options):
    return call((A, 0, 3200, "Our hours are long."), (C, 2000, 2000 + length_ms, text), **options)


@pytest.mark.parametrize(
    ("example", "kind"),
    [
        (overlapped("Mm-hmm."), "backchannel"),
        (overlapped("Uh-huh, yeah, all right."), "backchannel"),
        (overlapped("Stop."), "interruption"),
        (overlapped("Yeah, but no."), "interruption"),
        (overlapped("Stop.", words=False), "unclassified"),
        (overlapped("Stop.", 2500, words=False), "interruption"),
        (overlapped("Sí, claro.", stated_language="es-mx"), "backchannel"),
        (overlapped("Ja, genau.", stated_language="de"), "unclassified"),
    ],
)
def test_a_short_overlap_is_told_by_its_words_or_not_at_all(example, kind):
    assert [each.kind for each in overlap.classify(example)] == [kind]


def test_a_backchannel_is_no_barge_in_and_has_no_time_to_yield():
    example = overlapped("Okay.")
    assert (overlap.backchannels(example).value, overlap.barge_ins(example).value) == (1, 0)
    assert overlap.time_to_yield(example).status == "not_applicable"


def test_time_to_yield_runs_until_the_agent_falls_silent():
    score = overlap.time_to_yield(overlapped("Wait."))
    assert (score.value, score.spans, score.transcript) == (
        1200,
        (Span(2000, 3200),),
        "heard: test",
    )


def test_overlaps_that_cannot_be_told_are_not_counted_as_none():
    example = overlapped("Stop.", words=False)
    assert (
        overlap.barge_ins(example).status
        == overlap.backchannels(example).status
        == "not_applicable"
    )
    assert overlap.unclassified_overlaps(example).value == 1


@pytest.mark.parametrize(("text", "count"), [(["So your"], 1), ([], 1), (["Mm-hm."], 0)])
def test_talk_over(text, count):
    assert (
        overlap.talk_over(call((C, 0, 4000, "I was saying"), (A, 2000, 2600, *text))).value == count
    )


def test_talk_ratio_is_the_agents_share():
    assert speech.talk_ratio(call((A, 0, 3000), (C, 4000, 5000))).value == 0.75


def test_speaking_rate_counts_each_digit_as_a_word():
    assert speech.speaking_rate(call((A, 0, 4000, "Your code is 4471, as of today."))).value == 150


def test_text_that_is_plainly_not_english_is_not_scored_as_english():
    german = "Guten Tag, hier spricht die Praxis, wie kann ich Ihnen heute bei Ihrem Termin helfen?"
    assert speech.speaking_rate(call((A, 0, 5000, german))).status == "not_applicable"
    assert not plainly_not_english(
        "Good day, this is the practice, how can I help with your booking today?"
    )


@pytest.mark.parametrize("then", [(A, 9000, 9500), (C, 23_000, 23_500)])
def test_a_silence_that_nobody_can_be_blamed_for_is_shown_and_not_counted(then):
    score = waiting.dead_air(call((A, 0, 1000), then))
    assert (score.value, [each.span for each in score.findings]) == (0, [Span(1000, then[1])])
    assert "cannot be told" in score.reason


def test_with_no_words_backchannels_are_never_zero():
    assert overlap.backchannels(call((A, 0, 1000), (C, 2000, 3000))).status == "not_applicable"
