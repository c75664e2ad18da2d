"""The templates, with what they all use."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from earwitness.core.timeline import clock, seconds
from earwitness.core.units import plural
from earwitness.render import charts, numbers


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("earwitness.render"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"clock": clock, "seconds": seconds}
    environment.globals |= {"n": numbers, "charts": charts, "plural": plural}
    return environment
