"""Which ages of a key to try, and what the ages that were tried say of the window. Nothing here does I/O."""

import math
from dataclasses import dataclass

from indoubt.probing.results import NEAR_ENOUGH, Standing
from indoubt.probing.state import Tried

WIDEST = 1.25
_STEP = 1.12  # leaves room for the time that requests take within a bracket of 25%
_AROUND_THE_CLAIM = (1.12, 1.04, 0.98, 0.95, 0.92)
_YOUNGEST = 0.1
_RANGE = 100  # from the oldest age in one planting to the youngest
_SURELY = 0.7  # of the claim, however slow the first request was


@dataclass(frozen=True)
class Bracket:
    claim: float
    kept: Tried | None  # the oldest key that was kept, below any that was not
    gone: Tried | None  # the youngest that was not
    near: bool  # a key was kept at nearly the claimed age

    @property
    def at_least(self) -> float:
        return max(0.0, math.floor(self.kept.least * 1000) / 1000) if self.kept else 0.0

    @property
    def at_most(self) -> float | None:
        return math.ceil(self.gone.most * 1000) / 1000 if self.gone else None

    @property
    def standing(self) -> Standing:
        if self.gone and self.gone.most < self.claim:
            return Standing.BROKEN
        return Standing.HOLDS if self.near else Standing.UNVERIFIED

    @property
    def settled(self) -> bool:
        if self.gone and self.standing is Standing.BROKEN:
            return self.gone.most <= WIDEST * self.at_least or self.gone.age < _YOUNGEST * WIDEST
        return self.standing is Standing.HOLDS

    def ages_to_try(self, horizon: float = math.inf) -> list[float]:
        """Oldest first."""
        ages = [share * self.claim for share in _AROUND_THE_CLAIM]
        while ages[-1] / _STEP >= _YOUNGEST:
            ages.append(ages[-1] / _STEP)
        above = self.at_least
        ages = [age for age in ages if above < age <= min(horizon, self.at_most or math.inf)]
        return [age for age in ages if age * _RANGE >= ages[0]]


def bracket_of(tried: list[Tried], claim: float) -> Bracket:
    # A refusal that an older key did not get was about something else.
    oldest = max((one.least for one in tried if one.fate == "kept"), default=0.0)
    tried = [one for one in tried if one.fate != "rejected" or one.most > oldest]
    gone = min((one for one in tried if one.fate != "kept"), key=lambda one: one.most, default=None)
    kept = [one for one in tried if one.fate == "kept" and (not gone or one.least < gone.most)]
    # A key that was gone well before the claim, but answered too slowly to prove it, still forbids `holds`.
    doubted = any(one.fate != "kept" and one.age < NEAR_ENOUGH * claim for one in tried)
    near = any(one.age >= NEAR_ENOUGH * claim and one.least >= _SURELY * claim for one in kept)
    return Bracket(claim, max(kept, key=lambda one: one.least, default=None), gone, near and not doubted)
