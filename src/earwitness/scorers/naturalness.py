"""Naturalness: a published blend of measured parts, and of judges' parts where there are any."""

from statistics import fmean

import numpy as np

from earwitness.core.call import Call
from earwitness.core.frozen import Names
from earwitness.core.score import Score
from earwitness.core.scorer import SCORE, scorer
from earwitness.scorers import overlap, speech, waiting
from earwitness.scorers.conversation import conversation, unreadable
from earwitness.scorers.faults import TIMED, listening, timed

MEASURED = {
    "timing": 30,
    "turn_taking": 20,
    "interruptions": 20,
    "repetition": 15,
    "speaking_rate": 15,
}
JUDGED = {"quality": 40, "audio_quality": 25}
_NATURAL_CRITERIA = ("human_likeness", "conversational_language", "fillers")


def _marks(values: list[float], points: dict[int, int]) -> float:
    return float(np.interp(values, list(points), list(points.values())).mean())


def _measured(call: Call) -> dict[str, float] | Score:
    """The parts, or else the score that says why there are none."""
    gaps, rate = waiting.reply_gap(call), speech.speaking_rate(call)
    if absent := next((each for each in (gaps, rate) if each.status != "ok"), None):
        return absent
    talk = conversation(call)
    if reason := unreadable(talk):
        return Score.not_applicable(reason)
    slips = sum(
        float(each(call).value or 0)
        for each in (overlap.talk_over, waiting.unanswered_turns, waiting.dead_air)
    )
    yields = [each.value for each in overlap.time_to_yield(call).observations]
    lines = [
        each.plain
        for at, turn in enumerate(talk.turns)
        if turn.speaker == "agent" and not (at and talk.turns[at - 1].find("@asks_for_repeat"))
        for each in turn.sentences
        if each.plain.count(" ") > 3
    ]
    return {
        "timing": _marks([each.value for each in gaps.observations], {600: 100, 3000: 0}),
        "turn_taking": 100 * max(0, 1 - 2 * slips / (len(listening(call).replies) + slips)),
        "interruptions": _marks(yields, {500: 100, 2500: 0}) if yields else 100,
        "repetition": 100 * max(0, 2 * len(set(lines)) / len(lines) - 1) if lines else 100,
        "speaking_rate": _marks([float(rate.value or 0)], {90: 0, 140: 100, 210: 100, 280: 0}),
    }


@scorer(needs={*TIMED, *(SCORE + name for name in JUDGED)}, unit="of 100")
@timed
def naturalness(call: Call, *, judges: Names = ()) -> Score:
    """From 0 to 100: timing, turn-taking, interruptions, repetition and speaking rate."""
    if isinstance(parts := _measured(call), Score):
        return parts
    opinions: list[str] = []
    for name in judges:
        judged = call.scores.get(name) or Score.error("it is not configured")
        if judged.status != "ok":  # a blend is never reweighted around a part that is absent
            return judged.model_copy(update={"reason": f"{name}: {judged.reason}"})
        chosen = [judged.parts[each] for each in _NATURAL_CRITERIA if each in judged.parts]
        parts[name] = 10 * fmean(map(float, chosen or [judged.value or 0]))
        opinions += judged.judges
    weights = MEASURED | JUDGED
    value = fmean(list(parts.values()), [weights[name] for name in parts])
    reason = ", ".join(f"{name.replace('_', ' ')} {part:.0f}" for name, part in parts.items())
    score = Score.of(
        round(value, 1), reason, parts={name: round(part, 1) for name, part in parts.items()}
    )
    return score.model_copy(update={"judges": tuple(dict.fromkeys(opinions))})
