"""Work on pictures frees the interpreter, so threads are enough to fill every core."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from joblib import Parallel, delayed

Item = TypeVar("Item")
Result = TypeVar("Result")


def on_every_core(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """The results in order, each as soon as it is ready."""
    return Parallel(-1, prefer="threads", return_as="generator")(map(delayed(work), items))
