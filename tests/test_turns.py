from hypothesis import given
from hypothesis import strategies as st

from earwitness.audio.turns import overlaps, replies
from earwitness.core.listening import Lane, Reply
from earwitness.core.timeline import Span, merge, touching


def lane(*pairs, doubtful=()):
    return Lane(merge(Span(*pair) for pair in pairs), merge(Span(*pair) for pair in doubtful))


def test_a_gap_runs_from_the_callers_last_words_to_the_agents_first():
    caller, agent = lane((3000, 4000), (4800, 5500)), lane((0, 2000), (6200, 7000), (7800, 9000))
    assert replies(caller, agent) == ((Reply(5500, 6200),), ())


def test_an_agent_that_starts_early_overlaps_and_has_no_gap():
    caller, agent = lane((1000, 4000)), lane((3000, 6000))
    assert replies(caller, agent) == ((), ())
    assert [(each.by, each.span) for each in overlaps(caller, agent)] == [
        ("agent", Span(3000, 4000))
    ]


def test_the_agents_next_sentence_is_no_reply_to_a_backchannel():
    agent = lane((0, 3000), (3700, 6000))
    assert replies(lane((1500, 1900)), agent) == ((), ())
    assert replies(lane((2800, 3300)), agent) == ((), ())


def test_the_answer_to_a_barge_in_is_a_reply():
    assert replies(lane((2000, 4000)), lane((0, 2400), (5000, 6000)))[0] == (Reply(4000, 5000),)


def test_coming_in_during_a_breath_is_an_overlap_by_the_newcomer_alone():
    found = overlaps(lane((2100, 4000)), lane((0, 2000), (2400, 3000)))
    assert [(each.by, each.span) for each in found] == [("caller", Span(2100, 3000))]


def test_a_long_gap_that_may_hide_a_soft_word_is_unmeasured():
    caller = lane((1000, 2000), doubtful=[(12_800, 13_100)])
    assert replies(caller, lane((14_000, 15_000))) == ((), (Reply(2000, 14_000),))


lanes = st.lists(st.tuples(st.integers(0, 200), st.integers(1, 30)), max_size=10).map(
    lambda pairs: lane(*((at * 100, (at + length) * 100) for at, length in pairs))
)


@given(lanes, lanes)
def test_nobody_speaks_in_a_reply_gap_and_no_turn_is_answered_twice(caller, agent):
    measured, _ = replies(caller, agent)
    assert len({reply.caller_end_ms for reply in measured}) == len(measured)
    for reply in measured:
        assert not touching(caller.speech, reply.gap) and not touching(agent.speech, reply.gap)
