"""The wall time, peak memory and use of the cores of a command."""

import json
import resource
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float  # the peak resident set of the command's largest process
    cores: float  # how many were busy, on average

    def cells(self) -> tuple[str, str]:
        return f"{self.seconds:.1f}", f"{self.gigabytes:.2f}"


def measure(*command: str | Path) -> Cost:
    """Run a command, showing its output on standard error. Stop the benchmark if it fails."""
    # Linux starts a process's peak at its parent's, so a small go-between does the launching.
    done = subprocess.run([sys.executable, __file__, *command], stdout=subprocess.PIPE, check=False)
    if done.returncode:
        sys.exit(f"Nothing was measured, as this failed: {' '.join(map(str, command))}")
    return Cost(*json.loads(done.stdout))


def measure_shortlist(*arguments: str | Path) -> Cost:
    """As on a new install, where Numba has yet to compile its loops."""
    with TemporaryDirectory() as empty:
        return measure(
            "env", f"NUMBA_CACHE_DIR={empty}", sys.executable, ROOT / "run.py", *arguments
        )


if __name__ == "__main__":
    started = time.perf_counter()
    status = subprocess.run(sys.argv[1:], stdout=sys.stderr, check=False).returncode
    seconds = time.perf_counter() - started
    unit = 1 if sys.platform == "darwin" else 1024
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    cores = (usage.ru_utime + usage.ru_stime) / seconds
    print(json.dumps([seconds, usage.ru_maxrss * unit / 1e9, cores]))
    sys.exit(status)
