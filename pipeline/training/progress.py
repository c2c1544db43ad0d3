"""How long jobs report their progress without knowing who watches."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

Item = TypeVar("Item")


class Progress(Protocol):
    def __call__(self, items: Iterable[Item], title: str, total: int) -> Iterable[Item]: ...


def unwatched(items: Iterable[Item], title: str, total: int) -> Iterable[Item]:
    return items
