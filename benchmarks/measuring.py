"""Timing and memory for the benchmarks. Each reports ratios to a peer measured in the same run."""

import os
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path


def best_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def _tree_megabytes(pid: int) -> float:
    """Proportional set size of a process and its descendants, so shared libraries count once. Linux only."""
    try:
        own = next(
            int(line.split()[1])
            for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
            if line.startswith("Pss:")
        )
        children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
    except (OSError, StopIteration):
        return 0
    return own / 1024 + sum(_tree_megabytes(int(child)) for child in children.split())


def run_measured(command: Sequence[str | os.PathLike], cwd: str | Path | None = None) -> tuple[float, float]:
    """Seconds, and peak megabytes of the command with its worker processes."""
    start, peak = time.perf_counter(), 0.0
    with subprocess.Popen(command, cwd=cwd, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, _tree_megabytes(process.pid))
            time.sleep(0.1)
    if process.returncode:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - start, peak


def report(what: str, figure: float, unit: str, target: str = "") -> None:
    print(f"{what:<70}{figure:>10.2f} {unit:<4}{f'  (target: {target})' if target else ''}", flush=True)
