"""Progress bars, on standard error and only on a terminal."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def tracked(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    from tqdm import tqdm

    yield from tqdm(items, desc=description, total=total, disable=None, leave=False)
