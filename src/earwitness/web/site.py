"""What a running server holds: its project, kept in step with the settings, and the mirror."""

import logging
import threading
from functools import lru_cache
from pathlib import Path

from earwitness.audio import playback
from earwitness.config.settings import Settings
from earwitness.core.call import Recording
from earwitness.core.errors import EarwitnessError
from earwitness.store.columns import NO_ANSWER
from earwitness.store.mirror import Mirror
from earwitness.web.metrics import Metrics
from earwitness.workflows.calibrate import retest
from earwitness.workflows.overview import dimensions, intent_of, values_of
from earwitness.workflows.project import Project

_MOST_CHOICES = 40
_WIDEBAND_BYTES = 20 * 2**20
"""Longer recordings are played at 8 kHz, to halve what the browser waits for."""


class Site:
    def __init__(self, project: Project) -> None:
        self._project, self._lock = project, threading.Lock()
        self.store = project.store
        self._stamp = project.changed_at()
        self._mirror = Mirror(self.store.calls, project.versions)
        self._choices: tuple[object, dict[str, list[str]]] = None, {}
        self.testing: threading.Thread | None = None
        self.metrics = Metrics(self.store)
        self.sound = lru_cache(4)(self._sound)

    @property
    def settings(self) -> Settings:
        """As they were when a page was last asked for."""
        return self._project.settings

    def now(self) -> tuple[Project, Mirror]:
        """A scorer that has changed is tested on the labelled calls at once."""
        with self._lock:
            if (stamp := self._project.changed_at()) != self._stamp:
                project = Project(self._project.folder)
                project.store = self.store
                if project.versions != self._mirror.versions:
                    self._mirror = Mirror(self.store.calls, project.versions)
                    self.test(project.folder)
                self._project, self._stamp = project, stamp
            return self._project, self._mirror

    def test(self, folder: Path) -> None:
        def work(earlier: threading.Thread | None) -> None:
            if earlier:
                earlier.join()
            try:
                with Project(folder) as project:
                    retest(project)
            except EarwitnessError as error:
                logging.getLogger(__name__).warning("The judges could not be tested: %s", error)

        self.testing = threading.Thread(target=work, args=(self.testing,), daemon=True)
        self.testing.start()

    def choices(self) -> dict[str, list[str]]:
        """The commonest values of what the filters offer."""
        mirror = self.now()[1]
        with mirror.current() as columns:
            if self._choices[0] != (key := (id(mirror), mirror.revision)):
                known, intent = dimensions(columns), intent_of(columns)
                offered = [
                    known["agent"],
                    known["agent_version"],
                    *filter(None, [intent]),
                    known["tag"],
                ]
                self._choices = (
                    key,
                    {
                        each.name: sorted(
                            v
                            for v, _ in values_of(each, columns, columns.present, _MOST_CHOICES)
                            if v and v != NO_ANSWER
                        )
                        for each in offered
                    },
                )
            return self._choices[1]

    def _sound(self, recording: Recording) -> bytes:
        paths = self._project.audio_paths(recording)
        is_wide = recording.files[0].rate_hz > 8000 and paths[0].stat().st_size < _WIDEBAND_BYTES
        return playback.whole(paths, recording.layout, 16_000 if is_wide else 8000)
