"""Which moths lie on the review page at one time."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from mothwatch.storage.browse_counts import results_version
from mothwatch.storage.browse_record import Place, read_named
from mothwatch.storage.home import Home
from mothwatch.storage.review_cards import Card, Scope, read_cards
from mothwatch.storage.review_queues import Queue, read_queue
from mothwatch.storage.verdicts import Ref

BATCH, GROUP_BATCH = 24, 120


@dataclass
class Batch:
    drawn: list[Card]
    """As they were when the batch was made."""
    passed: int = 0
    """How many were left as they were in the batches before."""
    last: Place | None = None
    _latest: tuple[Hashable, list[Card]] | None = None

    @classmethod
    def of(
        cls, home: Home, read: Callable[[], list[Card]], passed: int = 0, last: Place | None = None
    ) -> Self:
        version, cards = results_version(home), read()
        return cls(cards, passed, last, (version, cards))

    def cards(self, home: Home) -> list[Card]:
        """With everybody's verdicts since. One that has been merged into another is left out."""
        version = results_version(home)
        if not self._latest or self._latest[0] != version:
            reasons = {card.ref: card.reason for card in self.drawn}
            cards = read_cards(home, list(reasons))
            self._latest = version, [replace(card, reason=reasons.get(card.ref, "")) for card in cards]
        return self._latest[1]


def from_queue(home: Home, queue: Queue, scope: Scope, before: Batch | None) -> Batch:
    """After the queue's end, it starts again with those that were passed over."""
    passed = 0
    if before and before.drawn and queue != "audit":
        passed = before.passed + sum(not card.reviewer for card in before.cards(home))
    return Batch.of(home, lambda: read_queue(home, queue, scope, BATCH, passed), passed)


def by_name(home: Home, kind: str, taxa: Sequence[str], scope: Scope, before: Batch | None) -> Batch:
    after = before.last if before else None
    places = read_named(home, kind, taxa, scope, after, BATCH)
    refs = [Ref(place.station, place.night, place.individual) for place in places]
    return Batch.of(home, lambda: read_cards(home, refs), int(bool(after)), places[-1] if places else None)


def of_these(home: Home, members: Sequence[Ref], before: Batch | None) -> Batch:
    start = before.passed + GROUP_BATCH if before and before.drawn else 0
    return Batch.of(home, lambda: read_cards(home, members[start : start + GROUP_BATCH]), start)
