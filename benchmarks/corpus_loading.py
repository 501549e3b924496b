"""Loading GUM, repeated, against Udapi reading its entities; and how time and memory grow with length.

python benchmarks/corpus_loading.py GUM_FOLDER [COPIES_IN_THE_LONG_RUN]
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import best_seconds, report, run_measured

COPIES = 10
LONG_COPIES = 50
ROUNDS = 2
UDAPI = """
import logging, pathlib, sys, udapi
logging.disable(logging.WARNING)
for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    udapi.Document(str(path)).coref_entities
"""


def repeat(gum: Path, folder: Path, copies: range) -> None:
    for path in gum.glob("*.conllu"):
        text = path.read_text(encoding="utf-8")
        for copy in copies:
            renamed = re.sub(r"^# newdoc id = .*", rf"\g<0>_{copy}", text, flags=re.MULTILINE)
            (folder / f"{copy}_{path.name}").write_text(renamed, encoding="utf-8")


def load_command(folder: Path, database: Path) -> list[str | Path]:
    database.unlink(missing_ok=True)
    return [sys.executable, "-m", "refvar", "load", folder, "--name", "gum", "--db", database]


def seconds_of(command: list[str | Path]) -> float:
    """Timed apart from memory, since sampling that takes a core and stalls the process."""
    return best_seconds(lambda: subprocess.run(command, check=True, capture_output=True), repeats=1)


def main(gum: Path, long_copies: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, database = Path(name) / "corpus", Path(name) / "gum.duckdb"
        folder.mkdir()
        repeat(gum, folder, range(COPIES))
        rounds = [
            (seconds_of(load_command(folder, database)), seconds_of([sys.executable, "-c", UDAPI, folder]))
            for _ in range(ROUNDS)
        ]
        seconds, udapi_seconds = map(min, zip(*rounds, strict=True))
        report(f"GUM x {COPIES}: files to database", seconds, "s")
        report(f"GUM x {COPIES}: Udapi reads the entities", udapi_seconds, "s")
        report("refvar's time over Udapi's", seconds / udapi_seconds, "x", "at most 0.5")
        if long_copies > COPIES:
            repeat(gum, folder, range(COPIES, long_copies))
            growth = (seconds_of(load_command(folder, database)) / long_copies) / (seconds / COPIES)
            report(f"GUM x {long_copies}: time a copy, over that of GUM x {COPIES}", growth, "x", "about 1")
            _, megabytes = run_measured(load_command(folder, database))
            report(f"GUM x {long_copies}: peak memory", megabytes, "MB", "under 1,000")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else LONG_COPIES)
