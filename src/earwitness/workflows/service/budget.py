"""The judges' daily budget. It is let out hour by hour, so that no time of day gets it all."""

from datetime import UTC, datetime
from typing import Any, NamedTuple

from earwitness.config.settings import JudgeSettings
from earwitness.store import Store

_MARK = "spent"
_HEAD_START = 1 / 24


class Spending(NamedTuple):
    day: str
    tokens: int = 0
    cost: float = 0.0
    ran_out_at: str = ""
    """The budget that could not cover another request."""


def _now() -> datetime:
    return datetime.now(UTC)


def _today(kept: Any) -> Spending:
    day = _now().date().isoformat()
    return Spending(*kept) if kept and kept[0] >= day else Spending(day)


def _budget(limits: JudgeSettings) -> str:
    return f"{limits.daily_tokens} {limits.daily_cost}"


def spent_today(store: Store) -> Spending:
    return _today(store.marks.get(_MARK))


def spend(store: Store, tokens: int, cost: float) -> None:
    def added(kept: Any) -> Spending:
        so_far = _today(kept)
        return so_far._replace(tokens=so_far.tokens + tokens, cost=so_far.cost + cost)

    store.marks.change(_MARK, added)


def run_out(store: Store, limits: JudgeSettings) -> None:
    store.marks.change(_MARK, lambda kept: _today(kept)._replace(ran_out_at=_budget(limits)))


def may_spend(store: Store, limits: JudgeSettings | None) -> bool:
    if not (limits and limits.has_daily_budget):
        return True
    spent, now = spent_today(store), _now()
    share = min(1, (now.hour * 3600 + now.minute * 60 + now.second) / 86_400 + _HEAD_START)
    used = (spent.tokens, limits.daily_tokens), (spent.cost, limits.daily_cost)
    return spent.ran_out_at != _budget(limits) and all(
        so_far < most * share for so_far, most in used if most
    )


def held_to_today(store: Store, limits: JudgeSettings) -> JudgeSettings:
    """With what is left of the day's budget as the most for one batch."""
    spent, left = spent_today(store), dict[str, float]()
    if limits.daily_tokens:
        left["max_tokens"] = limits.daily_tokens - spent.tokens
    if limits.daily_cost:
        left["max_cost"] = max(1e-12, limits.daily_cost - spent.cost)  # 0 would be no limit
    return limits.model_copy(update=left)
