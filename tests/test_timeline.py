from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earwitness.core.timeline import Span, clock, gaps, intersect, merge, subtract, total_ms

spans = st.builds(
    lambda start, length: Span(start, start + length), st.integers(0, 80), st.integers(0, 20)
)
timelines = st.lists(spans, max_size=8).map(merge)


def instants(timeline):
    return {ms for span in timeline for ms in range(span.start_ms, span.end_ms)}


@given(st.lists(spans, max_size=10))
def test_merging_keeps_every_instant_and_leaves_no_two_touching(some):
    merged = merge(some)
    assert instants(merged) == instants(some)
    assert total_ms(merged) == len(instants(some))
    assert all(a.end_ms < b.start_ms for a, b in pairwise(merged))


@given(timelines, timelines)
def test_the_algebra_agrees_with_sets(a, b):
    assert instants(intersect(a, b)) == instants(a) & instants(b)
    assert instants(subtract(a, b)) == instants(a) - instants(b)
    assert instants(gaps(a, Span(10, 70))) == set(range(10, 70)) - instants(a)


@given(timelines.filter(bool), st.integers(0, 30))
def test_bridging_pauses_never_moves_an_outer_edge(timeline, bridge_ms):
    bridged = merge(timeline, bridge_ms)
    assert {span.end_ms for span in bridged} <= {span.end_ms for span in timeline}
    assert (bridged[0].start_ms, bridged[-1].end_ms) == (timeline[0].start_ms, timeline[-1].end_ms)


def test_a_span_cannot_end_before_it_starts():
    with pytest.raises(ValueError, match="before its start"):
        Span(5, 4)


def test_the_clock_never_shows_sixty_seconds():
    assert [clock(ms) for ms in (0, 59_999, 67_300)] == ["0:00.0", "0:59.9", "1:07.3"]
