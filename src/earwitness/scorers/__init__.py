"""The built-in scorers, in the order in which they are shown."""

from earwitness.core.scorer import FunctionScorer
from earwitness.scorers import overlap, recording, speech, waiting

BUILT_IN: tuple[FunctionScorer, ...] = (
    waiting.reply_gap,
    waiting.time_to_greeting,
    waiting.unanswered_turns,
    waiting.dead_air,
    overlap.talk_over,
    overlap.barge_ins,
    overlap.time_to_yield,
    overlap.backchannels,
    overlap.unclassified_overlaps,
    speech.talk_ratio,
    speech.speaking_rate,
    recording.recording_ok,
    recording.transcript_matches_audio,
)
