"""Many scripted calls at once, in rising steps: how the agent holds up, and whether we do."""

import secrets
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np

from earwitness.agents.stepping import CrashError
from earwitness.core.agent import SetUpError
from earwitness.core.errors import EarwitnessError, InputError
from earwitness.core.units import plural
from earwitness.line.exchange import Phone
from earwitness.line.orders import Dial, Ended, HangUp, Heard, Order, Unreached
from earwitness.simulation import dialling
from earwitness.simulation.caller import beat_move
from earwitness.simulation.owing import is_left_unanswered, is_owed
from earwitness.simulation.phoning import OUTCOMES, opening
from earwitness.simulation.speaking import Mouth
from earwitness.simulation.tools import Answering
from earwitness.stats.estimate import Estimate, Sample
from earwitness.stats.percentiles import percentile
from earwitness.workflows.calling import Line, Script, ready
from earwitness.workflows.evidence import gather, keep
from earwitness.workflows.placing import Errand, Placer, after_call, note_no_greeting
from earwitness.workflows.progress import Progress, silently
from earwitness.workflows.project import Project, cores

MAX_CALLS = 2000
_BETWEEN_DIALS_S, _DIALLERS = 0.005, 64


@dataclass(frozen=True)
class Step:
    calls: int
    at_once: int
    """The most that were really connected at one time."""
    failures: dict[str, int]
    """The agent's, by kind."""
    excluded: int
    """Calls in which we ran late. They count neither way."""
    ungreeted: int
    """Calls that waited for a greeting and got none. The agent's first words have no gap."""
    gap_p50: Estimate | None
    gap_p95: Estimate | None
    late_p99_ms: float | None
    late_max_ms: float | None


@dataclass(frozen=True)
class Load:
    tag: str
    """That its stored calls have."""
    steps: list[Step]


class _Result(NamedTuple):
    failure: str | None
    is_excluded: bool = False
    gaps_ms: Sequence[int] = ()
    is_greeted: bool | None = None
    waited_in_vain: bool = False


class _Under(NamedTuple):
    errand: Errand
    began: datetime
    phone: Phone
    dial: Dial
    tools: Answering


def ramp(most: int) -> list[int]:
    return sorted({1, -(-most // 4), -(-most // 2), most})


def load(
    target: str,
    *lines: Line,
    calls: int | Sequence[int],
    project: Project | None = None,
    progress: Progress = silently,
    **options: Any,
) -> Load:
    """Place many calls at once.

    `calls` is the most at once, or each step's number. The rest is as for `call`."""
    sizes = ramp(calls) if isinstance(calls, int) else list(calls)
    if not sizes or len(sizes) > 20 or not all(1 <= each <= MAX_CALLS for each in sizes):
        raise InputError(f"a load has up to 20 steps, each of 1 to {MAX_CALLS:,} calls")
    project, result = project or Project(), Load(f"load-{secrets.token_hex(3)}", [])
    with ready(target, Script(lines, **options), project) as (placer, errand, labels):
        mouth, serial = placer.mouth(errand), secrets.randbelow(10**6)
        greets = False
        for size in sizes:
            progress(f"Placing {plural(size, 'call')} at once", len(result.steps), len(sizes))
            given = errand.situation.scenario.caller_id
            errands = [
                replace(errand, who=placer.identity(errand.agent, serial + n, given))
                for n in range(size)
            ]
            serial += size
            found, ended = _step(placer, errands, mouth, labels | {"tags": ("load", result.tag)})
            greets |= any(each.is_greeted for each in found)
            step = _summed([_once_greeted(each) for each in found] if greets else found, ended)
            if not (result.steps or step.at_once):
                raise EarwitnessError(next(iter(step.failures)))
            result.steps.append(step)
    return result


def _orders(errand: Errand, mouth: Mouth) -> list[Order]:
    """The whole script is given to the line at once, so nothing here can hold a call up."""
    situation = errand.situation
    if not mouth.voiced:
        for at, _ in enumerate(situation.scenario.beats):
            mouth.voice(beat_move(situation, at))
    first, wait_ms = opening(situation.scenario), round(situation.scenario.wait_s * 1000)
    return [first, *(replace(first, speech=each.speech, wait_ms=wait_ms) for each in mouth.voiced)]


def _step(
    placer: Placer, errands: list[Errand], mouth: Mouth, labels: dict[str, Any]
) -> tuple[list[_Result], list[Ended]]:
    orders, start_s = _orders(errands[0], mouth), time.monotonic()

    def dial(at: int) -> _Under | str:
        time.sleep(max(0, start_s + at * _BETWEEN_DIALS_S - time.monotonic()))
        try:
            made, tools = placer.dial_for(errands[at], mouth.channel), Answering(None, len(orders))
            phone = placer.exchange.dial(made, tools)
        except SetUpError as error:  # such as our own account's limit
            return f"it could not be placed: {error}"
        except (CrashError, EarwitnessError) as error:
            return str(error)
        for order in orders:
            phone.send(order)
        phone.send(HangUp())
        return _Under(errands[at], datetime.now(UTC), phone, made, tools)

    with ThreadPoolExecutor(_DIALLERS) as pool:
        dialled = list(pool.map(dial, range(len(errands))))
    results = [_Result(each) for each in dialled if isinstance(each, str)]
    done: list[tuple[_Under, list[Heard], Ended]] = []
    for under in (each for each in dialled if isinstance(each, _Under)):
        heard = []
        while isinstance(report := under.phone.next(), Heard):
            heard.append(report)
        if isinstance(report, Unreached):
            results.append(_Result(str(dialling.failure(str(under.errand.agent.call), report))))
        else:
            done.append((under, heard, report))
    # Only now that every line is closed is there any heavy work.
    fields = {"calls_at_once": len(errands)}
    with ThreadPoolExecutor(cores()) as pool:
        results += pool.map(lambda each: _kept(placer, mouth, labels, fields, *each), done)
    return results, [ended for *_, ended in done]


def _once_greeted(result: _Result) -> _Result:
    """Of an agent that is known to greet. A late greeting would be timed as a quick reply."""
    if result.is_greeted is not False:
        return result
    return result._replace(failure=result.failure or "it did not greet in time", gaps_ms=())


def _kept(
    placer: Placer,
    mouth: Mouth,
    labels: dict[str, Any],
    fields: dict[str, int],
    under: _Under,
    heard: list[Heard],
    ended: Ended,
) -> _Result:
    owed = [is_owed(each.move.kind, each.move.text) for each in mouth.voiced]
    is_ignored = any(
        due and each.gap_ms is None for due, each in zip(owed, heard[1:], strict=False)
    )
    outcome = "silence" if is_ignored and ended.by == "caller" else OUTCOMES[ended.by]
    talked, project = after_call(under.errand, outcome, ended, mouth, under.began), placer.project
    is_greeted = heard[0].gap_ms is not None if heard else None
    if is_greeted is False:
        note_no_greeting(talked)
    talked = placer.completed(under.errand, under.dial, under.tools, talked)
    id_ = placer.keep(under.errand, talked, **labels, fields=talked.record["fields"] | fields)
    keep(project, gathered := gather(project, next(project.store.calls.get([id_])), None))
    replies = gathered.call.listening.replies if gathered.call.listening else ()
    is_mute = is_left_unanswered(gathered.call)
    failures = {
        talked.failure: talked.failure,
        "the connection was lost": outcome == "dropped",
        "it left a line unanswered": is_ignored or (outcome == "finished" and is_mute),
        "it hung up early": outcome == "agent_left" and (is_mute or len(ended.said) < len(owed)),
        "it never finished": outcome == "out_of_time",
    }
    failure = next((why for why, holds in failures.items() if holds), None)
    gaps_ms = [each.gap.duration_ms for each in replies]
    waited_in_vain = any(each.kind == "hears_no_greeting" for each in gathered.call.caller_acts)
    return _Result(failure, bool(gathered.call.excluded), gaps_ms, is_greeted, waited_in_vain)


def _summed(results: list[_Result], ended: list[Ended]) -> Step:
    counted = [each for each in results if not each.is_excluded]
    gaps = [each.gaps_ms for each in counted if each.gaps_ms]
    p50, p95 = (percentile(Sample.of(gaps), share) if gaps else None for share in (0.5, 0.95))
    late = np.concatenate([np.zeros(0), *(np.array(each.lateness_ms) for each in ended)]).clip(0)
    edges = sorted(
        edge for e in ended for edge in ((e.began_s, 1), (e.began_s + e.duration_ms / 1000, -1))
    )
    return Step(
        len(results),
        int(np.cumsum([0, *(change for _, change in edges)]).max()),
        dict(Counter(each.failure for each in counted if each.failure)),
        len(results) - len(counted),
        sum(each.waited_in_vain for each in counted),
        p50,
        p95,
        *((round(float(np.quantile(late, q)), 1) if len(late) else None) for q in (0.99, 1)),
    )
