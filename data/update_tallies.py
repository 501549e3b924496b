"""Rewrite data/tallies/ from the full data: python data/update_tallies.py DIR"""

import sys
from pathlib import Path

from refvar.readers.built_in import load_built_in, write_tallies
from refvar.session import open_memory

if __name__ == "__main__":
    store = open_memory()
    load_built_in(store, Path(sys.argv[1]))
    write_tallies(store, Path(__file__).parent / "tallies")
