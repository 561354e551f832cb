"""Slices of a sample: how one is scored, and when two are the same trouble. `problems.py` has the theory."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from feedback_core.analysis.arrays import Floats, Mask
from feedback_core.analysis.evidence import Evidence, Run
from feedback_core.analysis.phrases import Phrases
from feedback_core.analysis.terms import Facets, Term, Terms

_NO_TERM_COST = 2.0
_EXTRA_TERM_COST = 2.0  # Of two filters that fit about as well, the plainer wins.
_EXTRA_TERM_SHARE = 0.04  # However large a problem is, a further term must add this share to its evidence.
_NEAR_TIE, _NEARLY = 3.0, 0.93  # A score that is this much lower, or this share of another, is as good.
_ALIKE, _SOMEWHAT_ALIKE = 0.15, 0.02  # Phrases of one subject are mostly above the first, and others below 0.
_REMNANT = 0.15  # A slice with this share of another's evidence may be what that one's phrases missed.


class Slice(NamedTuple):
    """An answer must meet every field of its terms. Phrases of one field are alternatives."""

    terms: tuple[Term, ...]
    run: Run
    members: Mask  # The answers that have its terms, at any time.

    @property
    def fields(self) -> set[str]:
        return {term.field for term in self.terms}

    @property
    def cost(self) -> float:
        if not self.terms:
            return _NO_TERM_COST + self.run.cost
        return sum(term.cost + _EXTRA_TERM_COST for term in self.terms) - _EXTRA_TERM_COST + self.run.cost

    @property
    def score(self) -> float:
        return self.run.evidence * (1 - _EXTRA_TERM_SHARE * max(len(self.terms) - 1, 0)) - self.cost

    def without(self, term: Term) -> list[Term]:
        return [each for each in self.terms if each != term]


def best_of(slices: Sequence[Slice]) -> Slice:
    """The first of those with the highest score."""
    return max(slices, key=lambda each: each.score)


def is_about_as_good(score: float, other: float) -> bool:
    return score >= min(other - _NEAR_TIE, _NEARLY * other)


class Slicer:
    """Makes the slices of one measure, scored by its evidence as that stands."""

    def __init__(self, evidence: Evidence, facets: Facets, texts: Sequence[Phrases]) -> None:
        self.evidence, self.facets, self.texts = evidence, facets, {each.field: each for each in texts}
        self._answers_by_period: dict[Terms, tuple[Floats, Floats]] = {}  # Weights, and their table.

    def slice(self, terms: Sequence[Term]) -> Slice:
        """With the run that suits it best."""
        members = self.select(terms)
        return Slice(tuple(terms), self.evidence.best_run(members), members)

    def select(self, terms: Sequence[Term]) -> Mask:
        members = np.ones(self.facets.answer_count, bool)
        for field in {term.field for term in terms}:
            source = self.texts.get(field, self.facets)
            members &= np.any([source.select(term) for term in terms if term.field == field], axis=0)
        return members

    def during(self, run: Run) -> Mask:
        return (self.evidence.periods >= run.first) & (self.evidence.periods <= run.last)

    def inside(self, slice: Slice) -> Mask:
        return slice.members & self.during(slice.run)

    def by_period(self, terms: Terms, weights: Floats) -> Floats:
        return terms.tally(weights, self.evidence.periods, self.evidence.period_count)

    def answers_by_period(self, terms: Terms) -> Floats:
        """It is cached, since it takes a pass over all the texts and the weights seldom change."""
        weights, table = self._answers_by_period.get(terms, (None, None))
        if table is None or weights is not self.evidence.answers:
            table = self.by_period(terms, self.evidence.answers).astype(np.float32)
            self._answers_by_period[terms] = self.evidence.answers, table
        return table

    def tally(self, terms: Terms, members: Mask, run: Run) -> tuple[Floats, Floats]:
        """Each term's troubles and answers, among those members during that run."""
        during, answers = self.during(run), self.evidence.answers
        troubles = terms.tally(self.evidence.troubles * (members & during))
        if members.mean() < 1 / 2:
            return troubles, terms.tally(answers * (members & during))
        # It is quicker to take the few others from the totals.
        totals = self.answers_by_period(terms)[:, run.first : run.last + 1].sum(axis=1, dtype=float)
        return troubles, totals - terms.tally(answers * (~members & during))

    def fits_run(self, members: Mask, run: Run) -> bool:
        """Whether these answers' trouble may have had those dates, and not clearly other ones."""
        evidence = self.evidence.of_counts(*self.evidence.counts(members & self.during(run)))
        own = self.evidence.best_run(members)
        return bool(evidence >= own.evidence - own.cost - _NEAR_TIE)

    def stands_out(self, slice: Slice, *, within: Slice) -> bool:
        """Whether it is a problem of its own inside a broad one, and not just that one's worst part."""
        whole = self.inside(within)
        if not self.evidence.is_broad(whole):
            return False
        cost = slice.cost - sum(term.cost for term in slice.terms if term in within.terms)
        return self.evidence.of_part(self.inside(slice), whole) > cost

    def has_same_subject(self, slice: Slice, members: Mask, field: str, *, is_lenient: bool) -> bool:
        """Whether those answers go wrong on the slice's days, and use its words more than others do.

        If `is_lenient`, less likeness will do for troubles that plainly began together, or for a small one.
        """
        if not self.fits_run(beyond := members & ~slice.members, slice.run):
            return False
        own = self.evidence.best_run(beyond)
        began_together = min(own.cost, slice.run.cost) > 0 and abs(own.first - slice.run.first) <= 1
        is_remnant = own.evidence < _REMNANT * slice.run.evidence
        enough = _SOMEWHAT_ALIKE if is_lenient and (began_together or is_remnant) else _ALIKE
        return self.texts[field].likeness(slice.members, members) >= enough
