"""Figures for Prometheus. Those of tasks and workers are of the whole service, from the store."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.metrics_core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from earwitness.store import Store
from earwitness.store.database import now_ms
from earwitness.workflows.service.status import status


class Metrics(Collector):
    def __init__(self, store: Store) -> None:
        self._store, self._registry = store, CollectorRegistry()
        self._requests = Counter(
            "earwitness_requests",
            "Requests that send calls",
            ["sender", "status"],
            registry=self._registry,
        )
        self._seconds = Histogram(
            "earwitness_answer_seconds", "The time to answer them", registry=self._registry
        )
        self._registry.register(self)

    def answered(self, sender: str, status: int, seconds: float) -> None:
        self._requests.labels(sender, status).inc()
        self._seconds.observe(seconds)

    def collect(self) -> Iterator[Metric]:
        found, now = status(self._store), now_ms()
        labels = ["kind", "state"]
        tasks = GaugeMetricFamily("earwitness_tasks", "Work that is owed", labels=labels)
        age = GaugeMetricFamily(
            "earwitness_oldest_task_seconds", "The age of the oldest", labels=labels
        )
        for each in found.tasks:
            tasks.add_metric(each[:2], each.tasks)
            age.add_metric(each[:2], max(0, now - each.oldest_ms) / 1000)
        yield from (tasks, age)
        yield GaugeMetricFamily("earwitness_workers", "Workers that are alive", len(found.workers))
        yield GaugeMetricFamily(
            "earwitness_judge_tokens_today", "Since midnight UTC", found.spent.tokens
        )
        yield GaugeMetricFamily(
            "earwitness_judge_cost_today", "Since midnight UTC", found.spent.cost
        )
        if found.last_call_ms:
            yield GaugeMetricFamily(
                "earwitness_last_call_timestamp_seconds",
                "When the last one was stored",
                found.last_call_ms / 1000,
            )

    def text(self) -> bytes:
        return generate_latest(self._registry)
