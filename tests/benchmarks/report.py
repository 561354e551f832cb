"""A measurement beside its baseline, and the table of them."""

from typing import NamedTuple

HEADER = "| Case | Gateway | Baseline | Ratio |\n|---|---|---|---|"


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


class Line(NamedTuple):
    case: str
    unit: str
    ours: float
    theirs: float | None = None
    baseline: str = ""
    speed_up: bool = False  # Whether the ratio is the baseline's time over ours.

    def __str__(self):
        baseline = ratio = ""
        if self.theirs is not None:
            baseline = f"{figure(self.theirs)} {self.unit}, {self.baseline}"
            times = self.theirs / self.ours if self.speed_up else self.ours / self.theirs
            ratio = f"{figure(times)}×{' faster' if self.speed_up else ''}"
        return f"| {self.case} | {figure(self.ours)} {self.unit} | {baseline} | {ratio} |"
