"""The benchmarks: `./run bench`. docs/performance.md describes them.

They start kvit, PostgreSQL and the brokers with the end-to-end tests' own fixtures.
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "e2e"))
