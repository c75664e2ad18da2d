"""What `score` prints: its totals, its list of scorers, and a judged pair."""

from itertools import groupby

import click

from earwitness.cli import options
from earwitness.cli.terminal import paragraph, progress_bar, say, table
from earwitness.core.errors import ProviderError
from earwitness.core.score import UNMEASURED, Score
from earwitness.core.selection import Selection
from earwitness.core.units import Unit, plural
from earwitness.render.numbers import score_text
from earwitness.workflows.pairs import QUESTION, judge_pair
from earwitness.workflows.project import Project
from earwitness.workflows.score import Scored, score

_EXAMPLES = 5


def run(
    project: Project, selection: Selection, jobs: int | None, rescore: bool, as_json: bool
) -> dict[str, object]:
    with progress_bar() as progress:
        done = score(selection, rescore=rescore, jobs=jobs, project=project, progress=progress)
    for problem, count in done.problems.most_common(10):
        click.echo(options.printable(f"Warning: {plural(count, 'call')}: {problem}"), err=True)
    for miss in done.missed:
        got = score_text(miss.got, project.scorers[miss.scorer].unit)
        options.complain(
            f"{miss.call} should have {miss.expected}, and has {got}: {miss.got.reason}"
        )
    if not as_json:
        _print(project, done, rescore)
    return vars(done)


def _print(project: Project, done: Scored, rescore: bool) -> None:
    say(
        f"Scored {plural(done.calls, 'call')}: {done.listened} listened to, {done.transcribed} "
        f"transcribed, {plural(done.computed, 'new score')}, {done.reused:,} kept."
    )
    if spent := done.judges:
        cost = "no price is set" if spent.cost is None else f"they cost {spent.cost:.4f}"
        say(
            f"Judges: {plural(spent.requests, 'request')}, and {spent.cached:,} from the cache; "
            f"{spent.input_tokens:,} tokens in and {spent.output_tokens:,} out; {cost}."
        )
    if done.known_answers:
        say(f"Known answers: {done.known_answers - len(done.missed)} of {done.known_answers} held.")
    if rescore and not done.changes:
        say("No score changed.")
    ordered = sorted(done.changes, key=lambda change: change.scorer)
    for name, group in groupby(ordered, lambda change: change.scorer):
        changes, unit = list(group), project.scorers[name].unit

        def shown(each: Score, unit: Unit = unit) -> str:
            return score_text(each, unit) + f", {plural(len(each.findings), 'finding')}" * bool(
                each.findings
            )

        say(f"\n{name} changed on {len(changes):,} of {plural(done.calls, 'call')}", "bold")
        rows = (
            [c.call, shown(c.before), shown(c.after), c.after.reason] for c in changes[:_EXAMPLES]
        )
        table(["Call", "Before", "Now", "Reason"], rows)


def listing(project: Project, as_json: bool) -> None:
    listings = project.catalogue.listings.values()
    if as_json:
        for each in listings:
            options.emit(vars(each) | {"version": project.versions.get(each.name)})
        return
    width = max(len(each.name) for each in listings)
    for topic, members in groupby(listings, lambda each: each.topic):
        say(topic, "bold")
        for each in members:
            say(
                f"  {each.name:{width}}  {each.description}"
                + (f" [Off: {each.off}.]" if each.off else "")
            )


def pair(project: Project, names: tuple[str, str], question: str | None, as_json: bool) -> None:
    found = judge_pair(*names, question or QUESTION, project=project)
    if found.status == "error":
        raise ProviderError(found.reason)
    if as_json:
        options.emit(found)
        return
    claims = {
        "first": f"{names[0]} is better",
        "second": f"{names[1]} is better",
        "tie": "They tie",
    }
    paragraph(f"{claims.get(str(found.value), 'They cannot be judged')}: {found.reason}", "bold")
    for remark in [
        *found.flags,
        *([f"Judged by {', '.join(found.judges)}; {UNMEASURED}"] * bool(found.judges)),
    ]:
        say(remark)
