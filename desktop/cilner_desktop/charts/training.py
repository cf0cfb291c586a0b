"""The loss of a running update, and the learning curves."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from statistics import fmean
from typing import TYPE_CHECKING

from PySide6.QtCore import QPointF

from cilner_desktop.charts.chart import SYMBOLS, Chart, Spot
from cilner_desktop.theme import theme

if TYPE_CHECKING:
    from cilner.assist import LearningCurve

MOST_POINTS = 200
SMOOTHING = 8
PERCENTS = {value: str(value) for value in range(0, 101, 25)}


class LossChart(Chart):
    def __init__(self) -> None:
        super().__init__("Loss")
        self._losses: Sequence[float] = ()
        self.name_axes(left="Loss")
        self.getAxis("bottom").setTicks([[]])
        self.redraw()

    def display(self, losses: Sequence[float]) -> None:
        self._losses = losses
        size = len(losses) // MOST_POINTS + 1
        means = [fmean(losses[start : start + size]) for start in range(0, len(losses), size)]
        self._line.setData(means)
        self._trend.setData(
            [fmean(means[max(n - SMOOTHING, 0) : n + 1]) for n in range(len(means))]
        )
        self.setYRange(0, max(means, default=1), padding=0.04)

    def draw(self) -> None:
        self._line = self.plot(pen=self.pen(theme().ink(theme().colours.accent, 0.3)))
        self._trend = self.plot(pen=self.pen(theme().colours.accent, width=2))
        self.display(self._losses)


class LearningChart(Chart):
    def __init__(self) -> None:
        super().__init__("Learning curves")
        self._curves: Sequence[LearningCurve] = ()
        self.name_axes(left="The quick learner's F1", bottom="Share of your marks")

    def display(self, curves: Sequence["LearningCurve"], colours: Mapping[str, str]) -> None:
        self._curves, self.colours = curves, colours
        self.redraw()

    def draw(self) -> None:
        ends = {}
        for curve, symbol in zip(self._curves, cycle(SYMBOLS)):
            if not curve.points:
                continue
            xs, ys = [p.share for p in curve.points], [100 * p.f1 for p in curve.points]
            ink = self.ink(curve.label)
            pen = self.pen(ink, width=2)
            self.plot(xs, ys, pen=pen, symbol=symbol, symbolBrush=ink, symbolPen=None)
            ends[curve.label] = xs[-1], ys[-1]
            for point, x, y in zip(curve.points, xs, ys, strict=True):
                tip = f"{curve.label}: F1 {y:.0f} from {point.marks} marks, by {curve.scored_on}"
                self.spots.append(Spot(QPointF(x, y), tip))
        self.label_ends(ends, room=5)
        self.rule(list(PERCENTS), 0)
        self.label_ticks("left", PERCENTS)
        self.label_ticks("bottom", {share / 4: f"{share / 4:.0%}" for share in range(1, 5)})
        self.setRange(xRange=(0.2, 1.25), yRange=(0, 104), padding=0.02)
