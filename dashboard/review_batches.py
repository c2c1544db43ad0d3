"""Which moths lie on the review page at one time."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

from mothwatch.storage.browse_counts import results_version
from mothwatch.storage.home import Home
from mothwatch.storage.review_cards import Card, Scope, read_cards
from mothwatch.storage.review_queues import Place, Queue, read_named, read_queue
from mothwatch.storage.verdicts import Ref

BATCH, GROUP_BATCH = 24, 120


@dataclass
class Batch:
    drawn: list[Card]
    """As they were when the batch was made."""
    version: Hashable
    """Of the results, from just before the cards were last read."""
    passed: int = 0
    """How many were left as they were in the batches before."""
    last: Place | None = None
    _latest: list[Card] | None = None

    def cards(self, home: Home) -> list[Card]:
        """With everybody's verdicts since. One that has been merged into another is left out."""
        if (version := results_version(home)) != self.version:
            reasons = {card.ref: card.reason for card in self.drawn}
            cards = read_cards(home, list(reasons))
            self._latest = [replace(card, reason=reasons.get(card.ref, "")) for card in cards]
            self.version = version
        return self.drawn if self._latest is None else self._latest


def from_queue(home: Home, queue: Queue, scope: Scope, before: Batch | None) -> Batch:
    """After the queue's end, it starts again with those that were passed over."""
    passed, left = 0, set[Ref]()
    if before and before.drawn and queue != "audit":
        passed, left = before.passed, {card.ref for card in before.cards(home) if not card.reviewer}
    # Counting those that were left will not do: one confirmed first record takes its fellows off the queue.
    version, cards = results_version(home), read_queue(home, queue, scope, BATCH + len(left), passed)
    unseen = [card for card in cards if card.ref not in left]
    return Batch(unseen[:BATCH], version, passed + len(cards) - len(unseen))


def by_name(home: Home, kind: str, taxa: Sequence[str], scope: Scope, before: Batch | None) -> Batch:
    version, after = results_version(home), before.last if before else None
    places = read_named(home, kind, taxa, scope, after, BATCH)
    refs = [place.ref for place in places]
    return Batch(read_cards(home, refs), version, int(bool(after)), places[-1] if places else None)


def of_these(home: Home, members: Sequence[Ref], before: Batch | None) -> Batch:
    start = before.passed + GROUP_BATCH if before and before.drawn else 0
    version = results_version(home)
    return Batch(read_cards(home, members[start : start + GROUP_BATCH]), version, start)
