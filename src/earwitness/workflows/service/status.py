"""How the service is doing."""

from dataclasses import dataclass

from earwitness.core.alert import Alert
from earwitness.core.task import Task
from earwitness.store import Store, workers
from earwitness.store.database import now_ms
from earwitness.store.tasks import Count
from earwitness.workflows.service.budget import Spending, spent_today

SHOWN = 50


@dataclass(frozen=True)
class Status:
    workers: list[workers.Seen]
    tasks: list[Count]
    troubled: list[Task]
    """The first of those that have failed."""
    alerts: list[Alert]
    spent: Spending
    last_call_ms: int | None

    @property
    def workers_differ(self) -> bool:
        """Their scores would then be of different versions, of which only one is shown."""
        return len({each.stamp for each in self.workers}) > 1


def status(store: Store) -> Status:
    tasks = store.tasks
    return Status(
        workers.alive(tasks.database),
        [each for each in tasks.counts() if each.kind != "watch"],
        tasks.troubled(SHOWN),
        store.alerts.latest(SHOWN),
        spent_today(store),
        store.alerts.last_arrival_ms(now_ms()),
    )
