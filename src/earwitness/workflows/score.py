"""Score stored calls. The work is the expected scores less those present, so it resumes."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache

from earwitness.core.digest import digest
from earwitness.core.score import Score, ScoreKey, Subject
from earwitness.core.scorer import EVIDENCE, Scorer, restricted
from earwitness.core.selection import Selection
from earwitness.core.transcriber import Transcriber
from earwitness.store.calls import StoredCall
from earwitness.workflows.evidence import Gathered, gather
from earwitness.workflows.progress import Progress, silently
from earwitness.workflows.project import Project, cores

_BATCH = 100


@dataclass
class Scored:
    calls: int = 0
    listened: int = 0
    transcribed: int = 0
    computed: int = 0
    """Scores that were missing or outdated. The rest were `reused`."""
    reused: int = 0
    problems: Counter[str] = field(default_factory=Counter)
    """Why calls could not be listened to or transcribed, and how many for each reason."""


def score(
    selection: Selection | None = None,
    *,
    jobs: int | None = None,
    project: Project | None = None,
    progress: Progress = silently,
) -> Scored:
    """Listen to, transcribe and score the selected calls, on `jobs` cores or else on all."""
    project = project or Project()
    result, batch = Scored(), []
    ids = project.ids(selection)
    jobs = jobs or cores()
    workers = max(1, min(jobs, len(ids)))
    transcriber = project.transcriber(workers, jobs // workers)
    project.versions  # noqa: B018  (a mistake in the settings should stop us before the slow part)
    progress("Scoring", 0, len(ids))
    for gathered in _gathered(project, project.store.calls.get(ids), transcriber, workers):
        if gathered.new:
            project.store.calls.add_evidence(gathered.call, gathered.new)
        result.calls += 1
        result.listened += "listening" in gathered.new
        result.transcribed += "heard" in gathered.new
        result.problems.update(_problem(kind, why) for kind, why in gathered.failed.items())
        batch.append(gathered)
        if len(batch) == _BATCH:
            _score_batch(project, batch, result)
        progress("Scoring", result.calls, len(ids))
    _score_batch(project, batch, result)
    return result


def _problem(kind: str, why: str) -> str:
    return f"not transcribed: {why}" if kind == "heard" else f"the audio cannot be read: {why}"


def _gathered(
    project: Project, calls: Iterable[StoredCall], transcriber: Transcriber | None, workers: int
) -> Iterator[Gathered]:
    """Threads use every core here, since NumPy and CTranslate2 release the interpreter's lock."""
    pool = ThreadPoolExecutor(workers)
    running: deque[Future[Gathered]] = deque()
    try:
        for stored in calls:
            if stored.call.recording is None:
                yield Gathered(stored.call)
                continue
            running.append(pool.submit(gather, project, stored, transcriber))
            while running and (running[0].done() or len(running) > 4 * workers):
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _keys(project: Project, gathered: Gathered) -> Iterator[ScoreKey]:
    call, subject = gathered.call, Subject(call_ids=(gathered.call.id,))

    @cache
    def part(name: str) -> str:
        value = getattr(call, name)
        return digest(value) if value else ""

    @cache
    def evidence(needs: frozenset[str]) -> str:
        names = sorted({name for need in needs for name in EVIDENCE[need]})
        return digest([part(name) for name in names], sorted(gathered.failed.keys() & names))

    for name, scorer in project.scorers.items():
        yield ScoreKey(
            subject=subject,
            scorer=name,
            version=project.versions[name],
            evidence=evidence(scorer.needs),
        )


def _score_batch(project: Project, batch: list[Gathered], result: Scored) -> None:
    expected = [(gathered, key) for gathered in batch for key in _keys(project, gathered)]
    new, restored = [], []
    for (gathered, key), kept in zip(
        expected, project.store.scores.kept([key for _, key in expected]), strict=True
    ):
        if kept is None or not kept.settled:
            new.append((key, _run(project.scorers[key.scorer], gathered)))
        elif not kept.current:
            restored.append(key)
    project.store.scores.put(new, restored)
    result.computed += len(new)
    result.reused += len(expected) - len(new)
    batch.clear()


def _run(scorer: Scorer, gathered: Gathered) -> Score:
    """A scorer that crashes, or lacks evidence that it asked for, gives an error and no number."""
    for kind, why in gathered.failed.items():
        if kind in scorer.needs or (
            kind == "listening" and scorer.needs & {"said", "heard", "aligned"}
        ):
            return Score.error(_problem(kind, why))
    try:
        answer = scorer(restricted(gathered.call, scorer.needs))
    except Exception as error:
        return Score.error(f"the scorer raised {type(error).__name__}: {error}")
    return (
        answer
        if isinstance(answer, Score)
        else Score.error(f"the scorer returned {answer!r:.60}, not a Score")
    )
