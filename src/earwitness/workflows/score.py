"""Score stored calls. The work is the expected scores less those present, so it resumes."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import islice

from threadpoolctl import threadpool_limits

from earwitness.core.digest import digest
from earwitness.core.selection import Selection
from earwitness.core.transcriber import Transcriber
from earwitness.store.calls import StoredCall
from earwitness.store.upkeep import Stamp
from earwitness.workflows.drift import Change, Miss, changes, known_answers, missed
from earwitness.workflows.evidence import Gathered, aligner_version, gather, keep
from earwitness.workflows.facts import FactFinder
from earwitness.workflows.grading import grade, problem
from earwitness.workflows.judging import Spent
from earwitness.workflows.progress import Progress, silently
from earwitness.workflows.project import Project, cores

_BATCH, _JUDGED_BATCH = 100, 10


@dataclass
class Scored:
    calls: int = 0
    listened: int = 0
    transcribed: int = 0
    computed: int = 0
    """Scores that were missing or outdated. The rest were `reused`."""
    reused: int = 0
    problems: Counter[str] = field(default_factory=Counter)
    """Why calls could not be listened to, transcribed or judged, and how many for each reason."""
    judges: Spent | None = None
    known_answers: int = 0
    missed: list[Miss] = field(default_factory=list)
    """Known answers that a scorer did not give."""
    changes: list[Change] = field(default_factory=list)
    """With `rescore`."""


def score(
    selection: Selection | None = None,
    *,
    rescore: bool = False,
    jobs: int | None = None,
    project: Project | None = None,
    progress: Progress = silently,
) -> Scored:
    """Listen to, transcribe and score the selected calls, on `jobs` cores or else on all.

    `rescore` computes even the scores that are up to date, and lists what differs from before.
    """
    project = project or Project()
    ids, jobs = project.ids(selection), jobs or cores()
    workers = max(1, min(jobs, len(ids)))
    # A mistake in the settings should stop us before the slow part.
    transcriber, finder = project.transcriber(workers, jobs // workers), FactFinder(project)
    stamp = stamp_of(project, transcriber)
    known, result = known_answers(project), Scored(len(ids))
    if project.judges:
        project.judges.begin_batch()
        result.judges = project.judges.spent
    selected = set(ids)
    riders = [
        id_ for id_ in dict.fromkeys([*known, *labelled_calls(project)]) if id_ not in selected
    ]
    work = project.store.upkeep.outdated(ids + riders, "" if rescore else stamp)
    progress("Scoring", 0, len(work))
    stream = _gathered(
        project, map(finder.add_to, project.store.calls.get(work)), transcriber, workers
    )
    counted = _kept(project, stream, result, lambda done: progress("Scoring", done, len(work)))
    while batch := list(islice(counted, _JUDGED_BATCH if project.catalogue.judged else _BATCH)):
        batch_ids = [each.call.id for each in batch]
        before = project.store.scores.before(batch_ids, project.versions) if rescore else {}
        graded = grade(project, batch, afresh=rescore)
        result.computed += sum(id_ in selected for id_, _ in graded.new)
        result.changes += changes(batch, before, graded.new)
        result.problems.update(
            f"{name}: {each.reason}"
            for (_, name), each in graded.new.items()
            if each.status == "error" and name in project.catalogue.judged
        )
        unfinished = {
            each.call.id: 0 for each in batch if each.failed or each.call.id in finder.waiting
        }
        dues = graded.due_ms | unfinished
        project.store.upkeep.stamp(
            [Stamp(each.call.id, each.records, dues.get(each.call.id)) for each in batch], stamp
        )
    result.problems += finder.problems
    result.reused = len(ids) * len(project.scorers) - result.computed
    result.known_answers, result.missed = sum(map(len, known.values())), missed(project, known)
    return result


def stamp_of(project: Project, transcriber: Transcriber | None) -> str:
    """A digest of all the settings and code by which a call is scored."""
    hearing, settings = transcriber and (transcriber.name, transcriber.word_times), project.settings
    share = [settings.judges.sample] if settings.judges else []
    return digest(project.versions, hearing, aligner_version(), settings.facts, *share)


def labelled_calls(project: Project) -> list[str]:
    """They are scored whatever is selected, so that a changed judge is tested on them at once."""
    labels = project.store.labels
    rounds = [each.id for each in labels.rounds() if each.purpose == "sample"]
    return list(dict.fromkeys(each.call_id for each in labels.items(rounds)))


def _kept(
    project: Project, stream: Iterable[Gathered], result: Scored, done: Callable[[int], None]
) -> Iterator[Gathered]:
    """Evidence is stored call by call, so that an interrupted batch loses none of it."""
    for count, gathered in enumerate(stream, 1):
        keep(project, gathered)
        result.listened += "listening" in gathered.new
        result.transcribed += "heard" in gathered.new
        result.problems.update(problem(kind, why) for kind, why in gathered.failed.items())
        done(count)
        yield gathered


def _gathered(
    project: Project, calls: Iterable[StoredCall], transcriber: Transcriber | None, workers: int
) -> Iterator[Gathered]:
    """Threads use every core here, since NumPy and CTranslate2 release the interpreter's lock."""
    pool = ThreadPoolExecutor(workers)
    blas = threadpool_limits(1, "blas")  # its own threads would fight ours, and double the time
    running: deque[Future[Gathered]] = deque()
    try:
        for stored in calls:
            if stored.call.recording is None and not running:
                yield gather(project, stored, transcriber)
                continue
            running.append(pool.submit(gather, project, stored, transcriber))
            while running and (running[0].done() or len(running) > 4 * workers):
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        blas.restore_original_limits()
