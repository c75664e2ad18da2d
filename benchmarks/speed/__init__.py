"""Every command, public function and endpoint, on the usual input and on ten times that."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "tests"))  # for the made-up calls and the mocks
