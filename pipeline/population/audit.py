"""Counts corrected by a random audit that is stratified by the machine's name.

The audit alone estimates what each stratum holds. Verdicts from other queues are not random, so they only
bound that estimate: a stratum holds at least the moths that they found, and at most those plus the rest.
"""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import betaincinv

TAIL = 0.025
DRAWS = 2000


@dataclass(frozen=True)
class ShareDraws:
    strata: NDArray
    """Those where the share can be above zero."""
    shares: NDArray
    """By draw, and by those strata."""


@dataclass(frozen=True)
class Strata:
    """Rows are strata. Columns are true names, of which one stands for all that is no moth."""

    sizes: NDArray
    own: NDArray
    """The column of each stratum's own name."""
    audited: NDArray
    known: NDArray
    """All verdicts, the audit's among them."""

    @property
    def unreviewed(self) -> NDArray:
        return self.sizes - self.known.sum(axis=1)

    def shares(self) -> NDArray:
        """Of the unreviewed moths, by true name. An unaudited stratum keeps its own."""
        sample = self.audited.sum(axis=1, keepdims=True)
        left = (self.sizes[:, None] * self.audited / sample.clip(1) - self.known).clip(0)
        uninformed = left.sum(axis=1) < 1e-9
        left[uninformed, self.own[uninformed]] = 1
        return left / left.sum(axis=1, keepdims=True)

    def share_draws(self, columns: NDArray, rng: Generator) -> tuple[ShareDraws, ShareDraws]:
        """Draws by strata of the unreviewed moths' share in `columns`, for the lower and the upper limit.

        As in Fay and Feuer's interval for weighted counts, each limit allows for one more audited moth that
        goes against it, in the stratum where that would weigh most. A name that the audit never met in a
        large stratum may thus still hide there.
        """
        sample, hits = self.audited.sum(axis=1), self.audited[:, columns].sum(axis=1)
        known, unreviewed = self.known[:, columns].sum(axis=1), self.unreviewed
        weights = unreviewed / (sample + 1)
        unaudited_own = (sample == 0) & np.isin(self.own, columns)
        for_low, for_high = np.zeros((2, len(sample)), int)
        for_low[(weights * (hits > 0)).argmax()] = 1
        for_high[(weights * ~unaudited_own * ((hits < sample) | (sample == 0))).argmax()] = 1
        limits = []
        for yes, no in ((hits, sample - hits + for_low), (hits + for_high + unaudited_own, sample - hits)):
            live = np.flatnonzero(yes)
            rates = rng.beta(yes[live], no[live].clip(1e-9), (DRAWS, len(live)))
            totals = hits[live] + rng.binomial((self.sizes - sample)[live], rates)
            limits.append(ShareDraws(live, ((totals - known[live]) / unreviewed[live].clip(1)).clip(0, 1)))
        return limits[0], limits[1]


def corrected(strata: Strata, columns: NDArray, shares: NDArray) -> tuple[float, float, float]:
    """The unreviewed moths that truly belong to `columns`, with 95% limits. `shares` is `strata.shares()`."""
    low, high = strata.share_draws(columns, np.random.default_rng(0))
    unreviewed = strata.unreviewed
    middle = float(unreviewed @ shares[:, columns].sum(axis=1))
    lowest = np.quantile(low.shares @ unreviewed[low.strata], TAIL)
    highest = np.quantile(high.shares @ unreviewed[high.strata], 1 - TAIL)
    return middle, min(middle, float(lowest)), max(middle, float(highest))


def corrected_parts(
    strata: Strata, columns: NDArray, unreviewed: NDArray
) -> tuple[NDArray, NDArray, NDArray]:
    """The same for parts such as nights, given as rows of their unreviewed moths by stratum."""
    rng = np.random.default_rng(0)
    middle = unreviewed @ strata.shares()[:, columns].sum(axis=1)
    limits = []
    for draws, tail in zip(strata.share_draws(columns, rng), (TAIL, 1 - TAIL), strict=True):
        # Which of a stratum's moths fell on one night is a matter of chance too.
        totals = np.zeros((DRAWS // 5, len(unreviewed)))
        for stratum, shares in zip(draws.strata, draws.shares.T, strict=True):
            parts = np.flatnonzero(unreviewed[:, stratum])
            totals[:, parts] += rng.binomial(unreviewed[parts, stratum], shares[: len(totals), None])
        limits.append(np.quantile(totals, tail, axis=0))
    return middle, np.minimum(middle, limits[0]), np.maximum(middle, limits[1])


def precision(sizes: NDArray, right: NDArray, audited: NDArray) -> tuple[float, float, float]:
    """The share that is right over a name's audited strata, with Clopper and Pearson's limits."""
    seen = audited > 0
    if not seen.any():
        return np.nan, np.nan, np.nan
    weights = sizes[seen] / sizes[seen].sum()
    share, sample = float(weights @ (right[seen] / audited[seen])), 1 / (weights**2 / audited[seen]).sum()
    yes, no = share * sample, (1 - share) * sample
    low = betaincinv(yes, no + 1, TAIL) if yes > 1e-9 else 0
    high = betaincinv(yes + 1, no, 1 - TAIL) if no > 1e-9 else 1
    return share, float(low), float(high)


def next_strata(sizes: Sequence[int], audited: Sequence[int], draws: int) -> list[int]:
    """Whose turn it is. Samples grow with the root of a stratum's size, so rare names get some."""
    turns: list[int] = []
    waiting = [
        (n / size**0.5, -size, n, at)
        for at, (size, n) in enumerate(zip(sizes, audited, strict=True))
        if n < size
    ]
    heapq.heapify(waiting)
    while waiting and len(turns) < draws:
        _, _, taken, at = heapq.heappop(waiting)
        turns.append(at)
        if taken + 1 < sizes[at]:
            heapq.heappush(waiting, ((taken + 1) / sizes[at] ** 0.5, -sizes[at], taken + 1, at))
    return turns
