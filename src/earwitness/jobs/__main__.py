"""A worker that `serve` has started. It ends when its input does, as when the server is killed."""

import gc
import sys
from pathlib import Path
from typing import cast

from earwitness.jobs.processes import work
from earwitness.jobs.worker import Takes

gc.set_threshold(50_000)  # a batch makes many small objects, and hardly any cycles
work(Path(sys.argv[1]), cast(Takes, sys.argv[2]), int(sys.argv[3]), lambda _: None, is_child=True)
