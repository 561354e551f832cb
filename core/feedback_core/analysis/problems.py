"""Finds problems: slices of the answers that go wrong far more often than the rest, or than they used to.

A *measure* is one way of going wrong: being rated down, or having a signal. An answer that has it is
*troubled*. A *slice* is the answers that have some terms (`terms.py`, `phrases.py`), over a *run* of days.

- **It finds what is there.** A slice's *evidence* is a scan statistic, the likelihood ratio for its having a
  rate of its own (`evidence.py`). Every term is tried on every run. The best are then narrowed by a second
  field, or widened by phrases on the same subject (`search.py`). A busy topic has more answers but the same
  rate, and so none.
- **It is silent when nothing is.** Each term and each date has a *cost*, the logarithm of the number of
  choices that it was picked from. Evidence must exceed the costs by `_BAR`, which chance does about once in
  e^`_BAR` searches however many terms there are. The same rule keeps a filter plain: a term must pay for
  itself.
- **One person cannot make a problem.** Those who complain more than most count as much as most. A slice must
  also hold without its loudest person, and after allowing for how people differ (`measures.py`).
- **One cause is one problem.** Once a slice is found, its answers are weighed so that it looks like the
  rest, and the search repeats. What then turns up in the same answers, or on the same subject and days, is
  not reported again, unless it stands out within a broad slice. Nor is the same slice under a second measure.

The input may be a sample that keeps more of the troubled answers than of the others, which leaves odds ratios
as they are. Nothing here knows a language, and the same sample always gives the same result.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from feedback_core.analysis.measures import Measure
from feedback_core.analysis.sample import Sample, SampleArrays
from feedback_core.analysis.search import best_slice, reshaped
from feedback_core.analysis.slices import Slice
from feedback_core.analysis.terms import MIN_TROUBLED
from feedback_core.analysis.wording import named, with_whole_phrases
from feedback_core.model.problems import Finding
from feedback_core.model.signals import TOOL_ERROR

_BAR = 3.0
_MAX_SLICES_OF_A_MEASURE, _MAX_FINDINGS = 12, 16


class _Found(NamedTuple):
    finding: Finding
    measure: Measure
    slice: Slice
    others: list[Slice]  # The measure's other slices.


def find_problems(sample: Sample, fixed_fields: Collection[str] = ()) -> list[Finding]:
    """No slice uses `fixed_fields`, which the caller's filter has taken."""
    if sum(bool(each.measures) for each in sample.answers) < MIN_TROUBLED:
        return []
    arrays = SampleArrays(sample, fixed_fields)
    found = [each for name in sample.shares for each in _find(Measure(name, arrays))]
    found.sort(key=lambda each: (not _is_failing_tool(each.finding), -each.slice.score))
    return [
        each.finding
        for index, each in enumerate(found)
        if not any(_is_same_under_another_measure(each, surer) for surer in found[:index])
    ][:_MAX_FINDINGS]


def _is_failing_tool(finding: Finding) -> bool:
    """Such a finding names a cause, so it is kept in preference to the complaints that follow from it."""
    return finding.measure == TOOL_ERROR and "tool" in finding.terms


def _find(measure: Measure) -> Iterator[_Found]:
    slicer = measure.slicer
    slices: list[Slice] = []
    while len(slices) < _MAX_SLICES_OF_A_MEASURE and (best := best_slice(slicer)).score >= _BAR:
        if not slices and measure.is_only_restated_by(best):
            del slicer.texts["answer"]
            continue
        slices.append(best)
        measure.explain(slices)

    # Each slice was shaped while later ones still blurred the picture, so shape it again without them.
    for index, rough in enumerate(slices):
        earlier, later = slices[:index], slices[index + 1 :]
        measure.explain(earlier)
        others = [*earlier, *(each for each in later if not _repeats(measure, each, rough))]
        measure.explain(others)
        slice = with_whole_phrases(slicer, reshaped(slicer, rough))
        slices[index] = slice = named(slicer, slice, by_tool=measure.name == TOOL_ERROR)
        if not any(_repeats(measure, slice, each) for each in earlier) and (
            finding := measure.confirm(slice)
        ):
            yield _Found(finding, measure, slice, others)


def _repeats(measure: Measure, slice: Slice, earlier: Slice) -> bool:
    """Whether a slice is only more of an earlier one's trouble."""
    slicer = measure.slicer
    inside = slicer.inside(earlier)
    if measure.overlap(slice, inside) > 1 / 2 and not slicer.stands_out(slice, within=earlier):
        return True
    return any(
        slicer.has_same_subject(
            earlier, slice.members, field, is_lenient=field in slice.fields & earlier.fields
        )
        for field in (slice.fields | earlier.fields) & slicer.texts.keys()
    )


def _is_same_under_another_measure(found: _Found, other: _Found) -> bool:
    """Whether they are about the same answers on the same days, or mostly about the very same troubles."""
    if found.measure is other.measure:
        return False
    slicer = found.measure.slicer
    if found.measure.overlap(found.slice, slicer.inside(other.slice) & other.measure.is_troubled) > 1 / 2:
        return True
    overlaps = (
        found.measure.overlap(found.slice, slicer.inside(other.slice)),
        other.measure.overlap(other.slice, slicer.inside(found.slice)),
    )
    if min(overlaps) <= 1 / 3:
        return False
    run, other_run = found.slice.run, other.slice.run
    if abs(run.first - other_run.first) <= 1 and abs(run.last - other_run.last) <= 1:
        return True
    found.measure.explain(found.others)
    return slicer.fits_run(found.slice.members, other_run)
