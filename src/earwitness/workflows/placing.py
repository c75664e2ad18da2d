"""Place one simulated call, and store it as an ordinary one."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import soundfile
from pydantic_core import to_json

from earwitness.agents.definitions import Definition
from earwitness.audio.listener import listen
from earwitness.core.agent import AgentSettings, Moment
from earwitness.core.arrival import Arrival
from earwitness.core.call import TRANSPORT, Record, Recording
from earwitness.core.caller import Act, Move, Outcome, Situation, VoiceSettings
from earwitness.core.case import Case
from earwitness.core.errors import EarwitnessError
from earwitness.core.scenario import Impairments, Persona
from earwitness.core.timeline import Span
from earwitness.core.transcriber import Transcriber
from earwitness.line.exchange import Exchange
from earwitness.line.orders import STOPPED, Dial, Ended, UnreachedError
from earwitness.simulation import dialling, practice, records, transports
from earwitness.simulation.afterwards import platforms_record
from earwitness.simulation.caller import why_ended
from earwitness.simulation.channel import Channel
from earwitness.simulation.conversing import converse
from earwitness.simulation.dialling import Identity, Ringing
from earwitness.simulation.ears import heard
from earwitness.simulation.phoning import Phoning
from earwitness.simulation.rehearsal import Rehearsed
from earwitness.simulation.speaking import Mouth
from earwitness.simulation.tools import Answering
from earwitness.simulation.transports.telephone import caller_id
from earwitness.simulation.voice import Voices
from earwitness.text.language import primary
from earwitness.workflows.intake import Intake, describe
from earwitness.workflows.project import STORE_FOLDER, Project, cores

SOURCE = "simulation"
LATE = "we sent audio late; use fewer calls at once, or a less busy machine"
SLOW = "our caller took too long to answer; use fewer calls at once, or quicker models"
NO_OVERLAP = "the caller was to speak over the agent, and the recording has no such overlap"
OF_PLATFORM = TRANSPORT, "platform_call_id", "platform_record"
"""The fields that would name a blind arm."""
_MOST_OVERDUE_MS = 4000
_GAVE_UP_WAITING = {"silence": "the agent did not answer", "out_of_turns": "it ran out of turns"}


@dataclass(frozen=True)
class Errand:
    """All that one call is to be."""

    agent: AgentSettings
    situation: Situation
    think: Callable[[Situation], Move]
    who: Identity
    folder: Path = field(default_factory=Path)
    """That its recordings are named from."""
    variables: dict[str, Any] = field(default_factory=dict)
    line: Impairments = field(default_factory=Impairments)
    noise: Sequence[Path] = ()
    rehearsed: Rehearsed = field(default_factory=Rehearsed)
    definition: Definition = field(default_factory=Definition)
    case: Case | None = None
    start: Moment | None = None
    """These three are for an agent whose prompt or tools we stand in for."""


@dataclass(frozen=True)
class Talked:
    situation: Situation
    outcome: Outcome
    record: dict[str, Any]
    """The fields of its record that the call itself settled."""
    failure: str | None = None
    ended: Ended | None = None
    mouth: Mouth | None = None


class Placer:
    """What calls share: a line process, a voice, ears, and any practice agents."""

    def __init__(self, project: Project, voice: VoiceSettings | None, folder: Path) -> None:
        self.project, self._stack = project, ExitStack()
        cache = project.folder / STORE_FOLDER / "voices"
        given = (voice, folder) if voice else (project.settings.voice, project.folder)
        self.voices = Voices(*given, cache)
        self.ears: Transcriber | None = None

    def __enter__(self) -> Self:
        self.project.store  # noqa: B018  (it makes the folder, which only its owner may read)
        self._stack.enter_context(closing(self.voices))
        self.exchange = self._stack.enter_context(Exchange())
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def open_ears(self) -> None:
        self.ears = self.project.transcriber(cores(), live=True)

    def reach(self, agent: AgentSettings) -> AgentSettings:
        """A practice agent is started, and is then called like any other."""
        self.exchange.load(transports.of(agent).modules)
        if agent.practice is None:
            return agent
        url = self._stack.enter_context(practice.running(agent.practice))
        return AgentSettings(call=f"{url}/pcm", protocol="pcm", reports_tools=True)

    def mouth(self, errand: Errand) -> Mouth:
        situation, agent = errand.situation, errand.agent
        channel = Channel(errand.line, transports.format_of(agent), situation.seed, errand.noise)
        manner, exact = situation.scenario.manner, errand.rehearsed.exact
        has_keys = transports.of(agent).has_keys
        return Mouth(self.voices, channel, manner, exact, errand.folder, has_keys=has_keys)

    def identity(self, agent: AgentSettings, serial: int, number: str | None) -> Identity:
        return dialling.identity(serial, caller_id(agent, self.project.settings.sip) or number)

    def dial_for(self, errand: Errand, channel: Channel) -> Dial:
        scenario, agent = errand.situation.scenario, errand.agent
        ringing = Ringing(
            agent,
            errand.who,
            errand.variables,
            scenario.answers,
            bool(scenario.greeting_s),
            self.project.settings.sip,
            errand.definition,
            errand.start,
        )
        dial = transports.of(agent).dial(ringing, channel.format)
        if dial.platform_id:
            self._disown(agent, dial.platform_id)
        return replace(
            dial,
            secrets=dialling.secrets_in(dial, ringing),
            max_ms=scenario.max_s * 1000,
            bed=channel.bed,
            delays=channel.delays,
            echo=channel.echo,
        )

    def _disown(self, agent: AgentSettings, platform_id: str) -> None:
        """Or a pull, or a webhook, would bring it back as a real caller's."""
        with self.project.store.database.writing() as connection:
            self.project.store.pulls.settle(connection, [(str(agent.protocol), platform_id)])

    def completed(self, errand: Errand, dial: Dial, tools: Answering, talked: Talked) -> Talked:
        """With what came of its tools, and its platform's record."""
        assert talked.ended
        record, named = talked.record, records.noted(talked.ended, "named")
        if id_ := str(named["id"]) if named else dial.platform_id:
            self._disown(errand.agent, id_)
            found, outcome = platforms_record(errand.agent, id_)
            record |= found
            record["fields"] |= {"platform_call_id": id_, "platform_record": outcome}
        failure = talked.failure or tools.failure
        record["excluded"] = record["excluded"] or (None if failure else tools.excluded)
        return replace(talked, failure=failure)

    def talk(self, errand: Errand) -> Talked:
        """Raises `RefusalError`, `SetUpError` or `CrashError` if the agent does not pick up."""
        mouth, situation = self.mouth(errand), errand.situation
        format_, language, dialled = mouth.channel.format, primary(situation.language), []

        def hear(audio: bytes) -> str:
            assert self.ears
            return heard(self.ears, format_.decode(audio), format_.rate_hz, language)

        def dial() -> Any:
            dialled.append((self.dial_for(errand, mouth.channel), datetime.now(UTC)))
            return self.exchange.dial(dialled[0][0], tools)

        def think(situation: Situation) -> Move:
            tools.turn()
            return errand.think(situation)

        scenario, tools = situation.scenario, Answering(errand.case)
        phoning = Phoning(dial, mouth, None if scenario.script else hear, scenario)
        try:
            situation, outcome = converse(situation, phoning, think)
            ended = phoning.hang_up()
        except UnreachedError as error:
            with dialling.unfilled(errand.agent, errand.variables):
                raise dialling.failure(dialled[0][0].url, error.report) from None
        except BaseException:
            with suppress(EarwitnessError, UnreachedError):
                phoning.hang_up()
            raise
        assert ended
        talked = after_call(
            replace(errand, situation=situation), outcome, ended, mouth, dialled[0][1]
        )
        first = next((each.move for each in situation.history), None)
        if first and first.kind != "talks_over_greeting":
            note_no_greeting(talked)
        if phoning.overdue_ms > _MOST_OVERDUE_MS:
            talked.record["excluded"] = talked.record["excluded"] or SLOW
        return self.completed(errand, dialled[0][0], tools, talked)

    def keep(self, errand: Errand, talked: Talked, **stated: Any) -> str:
        """Gives the stored call's id."""
        intake, fields = Intake(self.project, Record(), None), talked.record | stated
        if talked.ended and talked.mouth:
            with self._recorded(talked.ended, talked.mouth) as (recording, path):
                fields["recording"] = recording
                if not (fields["excluded"] or talked.failure) and talked.outcome not in {
                    "silence",
                    "dropped",
                }:
                    manner = errand.situation.scenario.manner
                    fields["excluded"] = _unconfirmed(manner, fields["caller_acts"], path)
        answers, keys = errand.situation.scenario.answers, dialling.named(errand.agent)
        record = Record(
            origin="simulation",
            direction="outbound" if answers else "inbound",
            variables={name: value for name, value in errand.variables.items() if name not in keys},
            **fields,
        )
        for key in dialling.keys_of(
            errand.agent, errand.variables
        ):  # a prompt may have it filled in
            if (quoted := to_json(key)[1:-1].decode()) in (
                text := record.model_dump_json(exclude_unset=True)
            ):
                record = Record.model_validate_json(text.replace(quoted, "[key]"))
        arrival = Arrival(
            SOURCE, SOURCE, errand.who.call_id, False, record, caller=errand.who.number
        )
        intake.add(intake.prepared(arrival))
        intake.flush()
        for problem in intake.result.errors:
            raise EarwitnessError(problem)
        return intake.result.ids[0]

    @contextmanager
    def _recorded(self, ended: Ended, mouth: Mouth) -> Iterator[tuple[Recording, Path]]:
        format_, blobs = mouth.channel.format, self.project.store.blobs
        tracks = {"call.flac": records.tracks(ended, mouth.voiced, format_)}
        tracks |= {"sent.flac": format_.decode(ended.sent)} if ended.sent else {}
        with blobs.scratch() as folder:
            files = []
            for name, samples in tracks.items():
                soundfile.write(
                    path := Path(folder, name), samples.clip(-1, 1), format_.rate_hz, "PCM_16"
                )
                files.append(describe(path))
                blobs.put(path, files[-1])
            sent = files[1] if ended.sent else None
            yield (
                Recording(files=(files[0],), layout="caller_left", sent=sent),
                Path(folder, "call.flac"),
            )


def note_no_greeting(talked: Talked) -> None:
    """If the caller waited for one, the agent's first words may be it, and are given no gap."""
    scenario = talked.situation.scenario
    if scenario.greeting_s and not scenario.answers:
        talked.record["caller_acts"] = Act(kind="hears_no_greeting"), *talked.record["caller_acts"]


def after_call(
    errand: Errand, outcome: Outcome, ended: Ended, mouth: Mouth, began: datetime
) -> Talked:
    acts = records.acts_of(ended, mouth.voiced, mouth.channel.format)
    last = errand.situation.moves[-1:]
    if ended.by == "caller" and last and last[0].kind == "hangs_up" and not last[0].text:
        acts += [Act(kind="hangs_up")] * (last[0].beat is not None)
    waited = _GAVE_UP_WAITING.get(outcome) if ended.by == "caller" else None
    usual_ms, latest_ms = records.lateness(ended)
    record = records.reported(ended) | {
        "caller_acts": tuple(acts),
        "started_at": began,
        "ended_by": "timeout" if waited else ended.by,
        "ended_reason": waited or ended.reason or why_ended(errand.situation.scenario, outcome),
        "excluded": STOPPED
        if ended.reason == STOPPED
        else LATE
        if records.ran_late(ended)
        else None,
        "fields": {
            "late_p99_ms": usual_ms,
            "late_max_ms": latest_ms,
            TRANSPORT: errand.agent.protocol,
        },
    }
    # Otherwise a platform tells of some kinds of tool, and SIP of a transfer alone.
    is_whole = errand.agent.protocol in {"pcm", "pipecat"} and record["tool_calls"]
    is_ours = errand.agent.protocol == "realtime"
    is_told = errand.agent.reports_tools or is_whole or is_ours
    record["tools_logged"] = bool(is_told and not records.noted(ended, "hidden_tool"))
    return Talked(errand.situation, outcome, record, "; ".join(ended.faults) or None, ended, mouth)


def _unconfirmed(manner: Persona, acts: Sequence[Act], path: Path) -> str | None:
    wanted = {"barges_in": manner.barge_ins, "talks_over_greeting": manner.talks_over_greeting}
    if not any(wanted.values()):
        return None
    found = listen([path], "caller_left")
    if "agent" in found.lanes and not found.lanes["agent"].speech:
        return None  # a silent agent has failed, and is not excused
    overlaps = [each.span for each in found.overlaps if each.by == "caller"]
    done = {
        act.kind
        for act in acts
        if any(each.shared_ms(Span(act.start_ms or 0, act.end_ms or 0)) > 0 for each in overlaps)
    }
    return (
        NO_OVERLAP if any(is_due and kind not in done for kind, is_due in wanted.items()) else None
    )
