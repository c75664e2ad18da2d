"""Liquid as a voice platform's prompt expects it, where Shopify's would mislead the model."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

from dateutil.parser import parse
from liquid import Environment, FilterContext, RenderContext, ResourceLimits, Template, Token

_LIMITS = ResourceLimits(max_loop_iterations=100_000, max_render_size=2**22)


def _alike(left: object, right: object) -> tuple[object, object]:
    """Variables often come as text, and as text "3" is more than 10."""
    if isinstance(left, str) and type(right) in {int, float}:
        return float(left) if left.strip() else None, right
    if isinstance(right, str) and type(left) in {int, float}:
        return _alike(right, left)[::-1]
    return left, right


class _Dialect(Environment):
    def lt(self, left: object, right: object, context: RenderContext, span: Token) -> bool:
        return super().lt(*_alike(left, right), context, span)

    def le(self, left: object, right: object, context: RenderContext, span: Token) -> bool:
        return super().le(*_alike(left, right), context, span)

    def to_str(self, obj: object, context: RenderContext, span: Token) -> str:
        if isinstance(obj, Mapping):
            return json.dumps(obj, ensure_ascii=False, default=str)
        return super().to_str(obj, context, span)


def _date(context: FilterContext, given: object, form: str, zone: str = "UTC") -> str:
    text = context.to_str(context.resolve("now") if given in ("now", "today") else given, "")
    if not text:
        return ""
    is_unix = text.isdecimal() and len(text) in {9, 10}  # and so no compact date
    at = datetime.fromtimestamp(int(text), UTC) if is_unix else parse(text, fuzzy=True)
    return at.replace(tzinfo=at.tzinfo or UTC).astimezone(ZoneInfo(zone)).strftime(form)


@lru_cache(16)
def parsed(template: str) -> Template:
    environment = _Dialect(resource_limits=_LIMITS)
    environment.filters["date"] = _date
    return environment.parse(template)
