"""The built-in scorers, by topic, in the order in which they are shown."""

from pathlib import Path

from earwitness.core.scorer import FunctionScorer
from earwitness.scorers import (
    flow,
    hearing,
    judges,
    naturalness,
    outcomes,
    overlap,
    recording,
    reported,
    rules,
    speech,
    task,
    tools,
    waiting,
)

PACKS = Path(__file__).with_name("packs")

TOPICS: dict[str, tuple[FunctionScorer | Path, ...]] = {
    "Timing": (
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
        naturalness.naturalness,
    ),
    "Reported timing": (reported.reported_gap, reported.unreported_gap, reported.transcript_gap),
    "Task and outcome": (
        task.task_correct,
        outcomes.contained,
        outcomes.resolved,
        judges.intent,
        rules.milestones,
    ),
    "Tools": (tools.tool_use, tools.claims_backed, tools.transfer_listed, tools.transfer_answered),
    "Hearing": (hearing.entities, hearing.wer, hearing.misheard),
    "Caller and reaction": (PACKS / "reactions.yaml",),
    "Conversation": (
        rules.must_say,
        rules.must_not_say,
        flow.no_loop,
        flow.no_reasking,
        flow.no_early_hangup,
        flow.weekday_fits,
    ),
    "Compliance": (PACKS / "compliance.yaml",),
    "Judges": (PACKS / "rubrics.yaml",),
    "Recording": (recording.recording_ok, recording.transcript_matches_audio),
}
"""A path is a pack: scorers that are data."""

TEMPLATES = {"rule": rules.rule, "judge": judges.judge}
"""What data is made into a scorer with."""
