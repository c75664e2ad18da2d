"""earwitness tells a team how its voice agent behaves, as a caller hears it.

The names in `__init__.pyi` are imported on first use, so that `--help` loads none of them.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
