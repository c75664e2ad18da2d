"""Stored runs: their verdicts, and their reports."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from earwitness.core.errors import InputError
from earwitness.core.registration import DEMONSTRATION, Registered, sha256_of
from earwitness.core.run import Decided, Run, Spread
from earwitness.core.score import UNMEASURED
from earwitness.core.units import change, plural
from earwitness.render.runs import ArmTally
from earwitness.render.runs import RunResult as RunResult
from earwitness.store.runs import Heading
from earwitness.text.hiding import hidden
from earwitness.verdicts import transports
from earwitness.verdicts.award import reliability_of
from earwitness.verdicts.blinding import blinded
from earwitness.verdicts.callers import callers_of
from earwitness.verdicts.runs import Ruled, ruled
from earwitness.workflows.planning import differences
from earwitness.workflows.project import Project


def runs(*, project: Project | None = None) -> list[Heading]:
    """All runs, newest first, the rejected and the unfinished among them."""
    project = project or Project()
    return project.store.runs.headings() if project.has_store else []


def stored(name: str, project: Project) -> Run:
    if not (headings := runs(project=project)):
        raise InputError("there are no runs here yet; start with `earwitness replay`")
    return project.store.runs.get(headings[0].id if name == "last" else name)


def show_run(name: str = "last", *, project: Project | None = None) -> RunResult:
    """A stored run.

    Its verdict is worked out anew from its log."""
    project = project or Project()
    return result_of(stored(name, project), project)


def decided(record: Run, project: Project, notes: list[str]) -> RunResult:
    result = result_of(record, project, notes)
    # A reason may quote a call, which must be erasable, so the log keeps the verdict alone.
    project.store.runs.append(record, [Decided(verdict=result.verdict, noise=result.noise)])
    return result


def result_of(record: Run, project: Project, notes: Sequence[str] = ()) -> RunResult:
    shown = blinded(record)
    found, notes = ruled(shown), [*notes, *_of_registration(record)]
    notes += transports.mixed(transports.of_arms(record.listing), is_blind=record.is_blind)
    if record.is_blind and not (true := ruled(record)).is_sound:  # its reason would name an arm
        found = replace(
            found,
            verdict=true.verdict,
            reason="This run is void. Unblind it to see why.",
            comparison=None,
            is_sound=False,
        )
    record, listing = shown, shown.listing
    noise: dict[str, Spread] = {}
    if listing.is_aa and found.verdict != "invalid":
        found, noise = _as_aa(record, found)
    cases = [each for each in found.cases if each.arm != listing.plan.baseline]
    notes = [*differences(listing), *notes]
    is_judged = any(s.judges for each in record.scores.values() for s in each.scores.values())
    # A case's `passes` leaves no judge's name in the log.
    if not listing.registered and (is_judged or project.settings.judges):
        found, standings = _by_standing(record, found, project, is_judged=is_judged)
        notes += standings
    if mended := [each.id for each in cases if each.status == "pass" and each.case.known_failure]:
        notes.append(
            f"{plural(len(mended), 'known failure')} passed, such as {mended[0]}. Remove the "
            "mark, so that it guards the fix."
        )
    if any(
        each.reason.startswith("it did not call")
        and not (
            each.case.tools
            or listing.pinned[listing.arms[each.arm]].keys() & {"tools", "code", "url"}
        )
        for each in cases
    ):
        notes.append(
            "A tool was expected, and the model was offered none. Give their definitions "
            "with --tools."
        )
    chats = {
        arm
        for arm, own in listing.arms.items()
        if "model" in listing.pinned[own] and not listing.pinned[own].keys() & {"prompt", "code"}
    }
    if bare := {each.id for each in cases if each.arm in chats and not each.case.prompt}:
        notes.append(
            f"The model was sent no prompt for {plural(len(bare), 'case')}, so this was no test of "
            "your agent. Give it with --prompt."
        )
    if loose := {each.id for each in cases if each.status == "pass" and each.case.takes_any_words}:
        notes.append(
            f"Any words would pass {plural(len(loose), 'case')}, such as {min(loose)}. To check "
            "what is said, give it a `rule` or `says`."
        )
    placed = (each.turn.placed for each in record.attempts if each.turn and each.turn.placed)
    if late := sum(any(a.kind == "hears_no_greeting" for a in each.acts) for each in placed):
        notes.append(
            f"In {plural(late, 'call')} no greeting came in time, so the agent's first words have "
            "no gap. If it has no greeting, set greeting_s to 0."
        )
    if earlier := [each.verdict for each in record.decisions if each.verdict != found.verdict]:
        notes.append(f"Its verdict was once {earlier[-1]}.")
    if (callers := callers_of(record)) and callers.shared:
        notes.append(
            f"Of the {plural(callers.shared, 'utterance')} that the arms had in common, "
            f"{callers.matched:,} ({callers.matched / callers.shared:.0%}) were the same bytes."
        )
    arms = {name: _tally(record, listing.arms[name]) for name in listing.plan.arms}
    return RunResult(
        record.id,
        found.verdict,
        found.reason,
        listing.plan_hash,
        cases,
        arms,
        listing.plan.baseline,
        len(listing.trials),
        found.comparison,
        noise,
        notes,
        found.is_sound,
        callers,
        [each for each in found.cases if each.arm == listing.plan.baseline],
    )


def _of_registration(record: Run) -> Iterator[str]:
    terms = record.listing.plan.registration
    if not (terms and record.listing.registered):
        return
    yield from [f"This is a {DEMONSTRATION}."] * terms.demonstration
    for number, text in enumerate(record.listing.registered[1:], 1):
        each = Registered.model_validate_json(text)
        told = f"{', '.join(each.changed[:8])}. Its reason: {each.reason}"
        told = hidden(told, tuple(terms.names) if record.is_blind else ())
        yield f"Amendment {number} of {each.at[:10]} ({sha256_of(text)[:12]}) changed {told}"
    if record.reliability and record.reliability.is_judged:
        yield f"The primary metric rests on a judge: {reliability_of(record.reliability)[0].words}."
    if record.is_blind:
        yield f"The arms are coded. After any labelling, run `earwitness runs unblind {record.id}`."


def _by_standing(
    record: Run, found: Ruled, project: Project, *, is_judged: bool
) -> tuple[Ruled, list[str]]:
    """A judge that has since been found unfit takes its verdicts with it."""
    from earwitness.workflows.run_standings import judge_notes

    cases = list(filter(None, record.cases))
    try:
        notes = judge_notes(
            record.listing, cases, project, record.scoring.judges if record.scoring else {}
        )
    except InputError as error:
        return replace(found, verdict="invalid", reason=f"This run cannot be decided: {error}."), []
    has_others = is_judged and (any(each.rule for each in cases) or not notes)
    return found, notes + [f"Some of this rests on a judge: {UNMEASURED}."] * has_others


def progress_of(record: Run) -> dict[str, tuple[ArmTally, int]]:
    """By arm, with how many trials it has in all."""
    listing = (record := blinded(record)).listing
    each = len(listing.trials) // len(listing.codes)
    return {name: (_tally(record, listing.arms[name]), each) for name in listing.plan.arms}


def _tally(record: Run, code: str) -> ArmTally:
    own = [each for each in record.attempts if record.listing.trials[each.trial].arm == code]
    return ArmTally(
        code,
        record.listing.pinned[code],
        sum(each.outcome == "answered" for each in own),
        dict(Counter(each.problem or "" for each in own if each.outcome == "excluded")),
        sum(each.outcome == "refused" for each in own),
        sum(sum(each.turn.tokens) for each in own if each.turn and each.turn.tokens),
    )


def _as_aa(record: Run, found: Ruled) -> tuple[Ruled, dict[str, Spread]]:
    from earwitness.workflows.power import noise

    comparison, trials, spreads = found.comparison, record.listing.trials, {}
    assert comparison and record.scoring
    if found.verdict != "inconclusive":
        reason = (
            "The twins differ by more than noise, as one A/A test in twenty does. If it "
            f"happens again, something differs between them. {found.reason}"
        )
        return Ruled("invalid", reason, found.cases, comparison), {}
    for name in record.scoring.metrics:
        values = ((trials[at], each.scores[name].value) for at, each in record.scores.items())
        rows = [
            {"case": t.case, "arm": t.arm, "value": float(v)}
            for t, v in values
            if not isinstance(v, str | None)
        ]
        try:
            measured = noise(rows, metrics="value")["value"]
        except InputError:
            continue
        spreads[name] = Spread(
            tries=len(trials) // 2,
            safe_threshold=measured.safe_threshold,
            smallest_change=measured.smallest_change,
        )
    if (own := spreads.get(comparison.metric.name)) is None:
        return Ruled(
            "invalid", "There are too few cases to measure the noise.", found.cases, comparison
        ), {}
    safe, seen = (
        change(each, comparison.unit, signed=False)
        for each in (own.safe_threshold, own.smallest_change)
    )
    reason = (
        f"With nothing changed, {comparison.metric.name} may move by up to {safe}. A run of this "
        f"size finds a change of {seen} four times in five."
    )
    return Ruled("pass", reason, found.cases, comparison), spreads


def report_run(
    result: RunResult, path: str | os.PathLike[str], *, project: Project | None = None
) -> Path:
    """Write it as one offline HTML file."""
    from earwitness.render.pages import templates
    from earwitness.render.run_page import shown
    from earwitness.workflows.pages import page_path, write_page

    target = page_path(path, "run.html")
    page = templates().get_template("run.html").generate(shown(result), served=False)
    write_page(target, page)
    note_copy(result, target, project)
    return target


def note_copy(result: RunResult, path: Path, project: Project | None) -> None:
    if (project := project or Project()).has_store:
        turns = (turn for each in result.cases for turn in (each.turn, each.before) if turn)
        calls = [each.case.source.call for each in result.cases if each.case.source]
        calls += [each.placed.call for each in turns if each.placed]
        project.store.copies.add(calls, str(path.absolute()))
