"""The templates, with what they all use."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from earwitness.core.timeline import clock, seconds
from earwitness.core.units import plural
from earwitness.render import charts, dashboard, numbers

STATIC = Path(__file__).with_name("static")
"""Styles and scripts, which a file has inside it and the dashboard serves."""


@cache
def templates() -> Environment:
    environment = Environment(
        loader=FileSystemLoader([STATIC.with_name("templates"), STATIC]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"clock": clock, "seconds": seconds}
    environment.globals |= {"n": numbers, "charts": charts, "plural": plural, "dash": dashboard}
    return environment
