"""How strongly a sample says that a slice of it has more of one measure. See `problems.py` for the theory."""

from typing import NamedTuple

import numpy as np

from feedback_core.analysis.arrays import Floats, Ints, Mask, numbered, ratio

# Evidence is against this odds ratio, and not against 1, as in a large store every slice differs a little.
_ORDINARY_RATIO = 1.25
_ENDING_COST = 1.5  # A few quiet days should not be enough to say that a trouble is over.
_MIN_PEOPLE = 3
_BROAD = 0.25


class Run(NamedTuple):
    """Periods from `first` to `last`, both included."""

    first: int
    last: int
    evidence: float  # A log likelihood ratio.
    cost: float  # Of choosing its ends. An end is free if the slice has no answers beyond it.


def log_likelihood_ratio(
    troubled: Floats, answers: Floats, all_troubled: Floats | float, all_answers: Floats | float
) -> Floats:
    """Kulldorff's statistic: how much better a rate for a part and one for the rest fit than one for all.

    It is 0 where the part does no worse than the rest.
    """
    fine = np.maximum(answers - troubled, 0) * _ORDINARY_RATIO
    other_troubled = np.maximum(all_troubled - troubled, 0)
    other_fine = np.maximum(all_answers - answers - other_troubled, 0)
    gain = (
        _fit(troubled, fine)
        + _fit(other_troubled, other_fine)
        - _fit(troubled + other_troubled, fine + other_fine)
    )
    return np.where(troubled * other_fine > other_troubled * fine, gain, 0)


def _fit(troubled: Floats, fine: Floats) -> Floats:
    """The log likelihood of these counts at their own rate."""
    tiny = 1e-12
    total = troubled + fine + tiny
    fit: Floats = troubled * np.log(troubled / total + tiny) + fine * np.log(fine / total + tiny)
    return fit


class Evidence:
    """One measure's weights: what each answer counts as an answer, and as an unexplained trouble."""

    def __init__(self, is_counted: Mask, is_troubled: Mask, people: Ints, periods: Ints) -> None:
        self.periods, self.period_count = periods, int(periods.max()) + 1
        self._people = numbered(people)
        self._firsts, self._lasts = np.triu_indices(self.period_count)
        troubles = np.bincount(self._people, is_counted & is_troubled)
        usual = max(2, np.quantile(troubles[troubles > 0], 0.75, method="lower")) if troubles.any() else 1
        self._weights: Floats = is_counted * (usual / np.maximum(troubles, usual))[self._people]
        self._is_troubled = is_troubled
        self.answers: Floats = self._weights
        self.troubles: Floats = self._weights * is_troubled

    def is_broad(self, slice: Mask) -> bool:
        """Whether it has so many of the answers that it may well hold other problems."""
        return bool(self._weights[slice].sum() >= _BROAD * self._weights.sum())

    def explain(self, slices: list[Mask]) -> None:
        """Weighs the answers afresh, so that each of these slices looks like the rest.

        A narrow slice's troubles count for less, which leaves little to find in it. In a broad one they must
        go on counting, so its other answers count for more.
        """
        self.answers, self.troubles = self._weights, self._weights * self._is_troubled
        for each in slices * 3:  # Each step changes the rest that the other slices are held against.
            inside, outside = ratio(*self.counts(each)), ratio(*self.counts(~each))
            if inside <= outside:
                continue
            if outside == 0 or inside == 1 or not self.is_broad(each):
                self.troubles[each] *= outside / inside
                continue
            odds_ratio = inside / (1 - inside) * (1 - outside) / outside
            scale = 1 - inside + inside / odds_ratio  # Keeps the variance of the slice's log odds as it was.
            fine = self.answers - self.troubles
            self.troubles[each] *= scale
            self.answers = np.where(each, self.troubles + fine * scale * odds_ratio, self.answers)

    def counts(self, members: Mask) -> tuple[Floats, Floats]:
        """Their troubles, and their answers."""
        return self.troubles[members].sum(), self.answers[members].sum()

    def of_counts(self, troubled: Floats, answers: Floats) -> Floats:
        return log_likelihood_ratio(troubled, answers, self.troubles.sum(), self.answers.sum())

    def of_part(self, part: Mask, whole: Mask) -> float:
        """The evidence that a part does worse than the rest of a whole, with nothing explained.

        In an explained slice that goes wrong most of the time, the weights overstate a streak of bad luck.
        """
        troubles = self._weights * self._is_troubled
        counts = (each[among].sum() for among in (part & whole, whole) for each in (troubles, self._weights))
        return float(log_likelihood_ratio(*counts))

    def best_run(self, slice: Mask) -> Run:
        members = np.flatnonzero(slice)
        troubled, answers = (
            np.bincount(self.periods[members], each[members], self.period_count).astype(float)
            for each in (self.troubles, self.answers)
        )
        evidence, costs = self.of_runs(troubled[None], answers[None])
        best = int((evidence - costs).argmax())
        first, last = int(self._firsts[best]), int(self._lasts[best])
        if len(occupied := first + np.flatnonzero(answers[first : last + 1])):
            first, last = int(occupied[0]), int(occupied[-1])
        return Run(first, last, float(evidence[0, best]), float(costs[0, best]))

    def of_runs(self, troubled: Floats, answers: Floats) -> tuple[Floats, Floats]:
        """The evidence and cost of every run, for slices with a row of counts by period each.

        A run is held against all other answers, and against the slice's own past. The stronger counts.
        """
        troubled, answers = (
            np.cumsum(np.pad(each, ((0, 0), (1, 0))), axis=1) for each in (troubled, answers)
        )
        troubled_so_far, answers_so_far = troubled[:, self._lasts + 1], answers[:, self._lasts + 1]
        inside = troubled_so_far - troubled[:, self._firsts], answers_so_far - answers[:, self._firsts]
        evidence = np.maximum(
            self.of_counts(*inside), log_likelihood_ratio(*inside, troubled_so_far, answers_so_far)
        )
        begins, ends = answers[:, self._firsts] > 0, answers_so_far < answers[:, -1:]
        return evidence, np.log(self.period_count) * begins + (
            np.log(self.period_count) + _ENDING_COST
        ) * ends

    def across_people(self, slice: Mask, others: Mask) -> float:
        """The evidence against `others` that rests neither on one person nor on how people differ."""
        troubled, answers, other_troubled, other_answers = (
            np.bincount(self._people, weights * each)
            for each in (slice, others)
            for weights in (self.troubles, self.answers)
        )
        if np.count_nonzero(troubled) < _MIN_PEOPLE:
            return 0
        loudest = (troubled - answers * ratio(troubled.sum(), answers.sum())).argmax()
        troubled[loudest] = answers[loudest] = 0
        counts = troubled.sum(), answers.sum()
        evidence = log_likelihood_ratio(
            *counts, counts[0] + other_troubled.sum(), counts[1] + other_answers.sum()
        )
        rate, other_rate = ratio(*counts), ratio(other_troubled.sum(), other_answers.sum())

        # Two design effects, each a variance over what independent answers would have. The first is seen in
        # the slice. The second is what the others' differences in temper would give a slice of these people.
        seen = ratio(np.square(troubled - rate * answers).sum(), rate * (1 - rate) * answers.sum())
        expected = other_rate * other_answers
        temper = ratio(
            (np.square(other_troubled - expected) - other_troubled).sum(), np.square(expected).sum()
        )
        surplus = np.maximum(answers - other_answers * ratio(answers.sum(), other_answers.sum()), 0)
        foreseen = 1 + temper * np.sqrt(rate * other_rate) * ratio(np.square(surplus).sum(), answers.sum())
        return float(evidence) / max(1, float(seen), float(foreseen))
