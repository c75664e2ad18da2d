"""Run the scorers on a batch of calls whose evidence is gathered, and store what is new."""

from collections.abc import Container, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from earwitness.core.call import Call, LaterCall
from earwitness.core.digest import digest, text_digest
from earwitness.core.draw import is_sampled
from earwitness.core.errors import EarwitnessError
from earwitness.core.score import Score, ScoreKey, Subject
from earwitness.core.scorer import LATER_CALLS, Scorer, fields_for, restricted, scores_read
from earwitness.core.transcript import Transcript
from earwitness.scorers.outcomes import MATTERS
from earwitness.store.database import now_ms
from earwitness.store.scores import due_ms
from earwitness.workflows.evidence import Gathered
from earwitness.workflows.project import Project

CRASHED = "the scorer "
AWAITED = "it is waiting for the judges"
_UNSAMPLED = Score(status="not_applicable", reason="not in the judges' sample", passed_over=True)


@dataclass
class Graded:
    new: dict[tuple[str, str], Score] = field(default_factory=dict)
    """By call and scorer."""
    due_ms: dict[str, int] = field(default_factory=dict)
    """When each call with an error or a pending score is to be looked at again."""


def problem(kind: str, why: str) -> str:
    return f"not transcribed: {why}" if kind == "heard" else f"the audio cannot be read: {why}"


def grade(
    project: Project,
    batch: Sequence[Gathered],
    *,
    afresh: bool = False,
    only: set[str] | None = None,
    store: bool = True,
    meanwhile: Score | None = None,
) -> Graded:
    """Scorers that read other scores or other calls go second.

    With `meanwhile` no judge is asked, and that score stands for each answer that is owed.
    """
    chosen = {name: each for name, each in project.scorers.items() if only is None or name in only}
    second = {n: s for n, s in chosen.items() if LATER_CALLS in s.needs or scores_read(s.needs)}
    read = {name for each in second.values() for name in scores_read(each.needs)}
    second = {name: each for name, each in second.items() if name not in read}
    first = {name: each for name, each in chosen.items() if name not in second}
    result, ids = Graded(), [each.call.id for each in batch]
    views = {each.call.id: _Views(each) for each in batch}
    for id_ in _unsampled(project, batch) if store else ():
        views[id_].unjudged = project.catalogue.judged
    for scorers in (first, second):
        if any(LATER_CALLS in each.needs for each in scorers.values()):
            later = project.store.upkeep.later_calls(ids, MATTERS, project.versions.get("intent"))
            for id_, calls in later.items():
                views[id_].later_calls = calls
        if scorers is second and (wanted := read & project.versions.keys()):
            lacking = [i for i in ids if any((i, name) not in result.new for name in wanted)]
            kept = project.store.scores.current(lacking, {n: project.versions[n] for n in wanted})
            for id_, view in views.items():
                fresh = {
                    name: result.new[id_, name] for name in wanted if (id_, name) in result.new
                }
                view.scores = kept.get(id_, {}) | fresh
        _round(
            project, list(views.values()), scorers, result, meanwhile, afresh=afresh, store=store
        )
    return result


def _unsampled(project: Project, batch: Sequence[Gathered]) -> set[str]:
    """A call that people have been asked to label is always judged."""
    if not project.settings.judges or (share := project.settings.judges.sample) == 1:
        return set()
    real = (each.call.id for each in batch if each.call.origin == "production")
    left_out = {id_ for id_ in real if not is_sampled(id_, share)}
    return left_out - project.store.labels.drawn_among(left_out)


class _Views:
    """One call, as each set of needs sees it."""

    def __init__(self, gathered: Gathered) -> None:
        self.call, self.failed = gathered.call, gathered.failed
        self.subject = Subject((self.call.id,))
        self.later_calls: tuple[LaterCall, ...] = ()
        self.scores: dict[str, Score] = {}
        self.unjudged: Container[str] = ()
        self._parts: dict[str, str] = {}
        self._digests: dict[frozenset[str], str] = {}
        self._views: dict[frozenset[str], Call] = {}

    def _read(self, needs: frozenset[str]) -> dict[str, Score]:
        return {name: self.scores[name] for name in scores_read(needs) if name in self.scores}

    def _part(self, name: str) -> str:
        if name not in self._parts:
            value = self.later_calls if name == LATER_CALLS else getattr(self.call, name)
            # A transcript is the largest part, and has no mapping whose order could vary.
            text = value.model_dump_json() if isinstance(value, Transcript) else None
            self._parts[name] = text_digest(text) if text else digest(value) if value else ""
        return self._parts[name]

    def evidence(self, needs: frozenset[str]) -> str:
        if needs not in self._digests:
            parts = [self._part(name) + "!" * (name in self.failed) for name in fields_for(needs)]
            parts += [digest(read)] if (read := self._read(needs)) else []
            self._digests[needs] = text_digest(",".join(parts))
        return self._digests[needs]

    def key(self, scorer: str, version: str, needs: frozenset[str]) -> ScoreKey:
        evidence = "unsampled" if scorer in self.unjudged else self.evidence(needs)
        return ScoreKey(self.subject, scorer, version, evidence)

    def run(self, scorer: Scorer) -> Score:
        """A scorer that crashes, or lacks evidence that it asked for, gives an error."""
        needs = scorer.needs
        if self.call.excluded:
            return Score.not_applicable(f"left out: {self.call.excluded}")
        for kind, why in self.failed.items():
            if kind in needs or (kind == "listening" and needs & {"said", "heard", "aligned"}):
                return Score.error(problem(kind, why))
        if needs not in self._views:
            more = {LATER_CALLS: self.later_calls, "scores": self._read(needs)}
            self._views[needs] = restricted(self.call, needs, **more)
        if scores_read(needs):
            for each in self._read(needs).values():
                if each.passed_over or each.reason == AWAITED:
                    return each
        return safely(scorer, self._views[needs])


def safely(scorer: Scorer, call: Call) -> Score:
    try:
        answer = scorer(call)
    except EarwitnessError as error:
        return Score.error(str(error))
    except Exception as error:
        return Score.error(f"{CRASHED}raised {type(error).__name__}: {error}")
    if not isinstance(answer, Score):
        return Score.error(f"{CRASHED}returned {answer!r:.60}, not a Score")
    return answer


def _round(
    project: Project,
    views: list[_Views],
    scorers: dict[str, Scorer],
    result: Graded,
    meanwhile: Score | None,
    *,
    afresh: bool,
    store: bool,
) -> None:
    versions, now = project.versions, now_ms()
    expected = [
        (view, view.key(name, versions[name], each.needs))
        for view in views
        for name, each in scorers.items()
    ]
    keys = [key for _, key in expected]
    wanted, restored, dues = [], [], []
    for (view, key), kept in zip(
        expected, [None] * len(keys) if afresh else project.store.scores.kept(keys), strict=True
    ):
        if kept is None or (kept.due_ms is not None and kept.due_ms <= now):
            wanted.append((view, key))
        else:
            restored += [] if kept.current else [key]
            dues.append((view.call.id, kept.due_ms))
    new = list(_computed(project, wanted, meanwhile))
    if store:
        project.store.scores.put(new, restored)
    for key, score in new:
        result.new[key.subject.call_ids[0], key.scorer] = score
        if score.reason != AWAITED:
            dues.append((key.subject.call_ids[0], due_ms(score.status, score.due)))
    for id_, due in dues:
        if due is not None:
            result.due_ms[id_] = min(due, result.due_ms.get(id_, due))


def _computed(
    project: Project, wanted: list[tuple[_Views, ScoreKey]], meanwhile: Score | None
) -> Iterator[tuple[ScoreKey, Score]]:
    scorers, judged = project.scorers, project.catalogue.judged
    yield from (
        (key, view.run(scorers[key.scorer])) for view, key in wanted if key.scorer not in judged
    )
    yield from ((key, _UNSAMPLED) for view, key in wanted if key.scorer in view.unjudged)
    asked = [(v, key) for v, key in wanted if key.scorer in judged and key.scorer not in v.unjudged]
    if meanwhile:
        yield from ((key, meanwhile) for _, key in asked)
    elif project.judges and asked:
        pool = ThreadPoolExecutor(project.judges.settings.concurrency)
        try:
            yield from pool.map(lambda each: (each[1], each[0].run(scorers[each[1].scorer])), asked)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
