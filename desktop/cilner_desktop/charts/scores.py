"""F1 before and after an update, and across versions."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import cycle

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF

from cilner.audit import Estimate
from cilner.drift import (
    FEWEST_MARKS,
    NOT_MEASURED,
    OUTCOME_NAMES,
    DriftReport,
    NewType,
    TypeDrift,
    change_cells,
    f1_within,
    new_type_cells,
    points,
    score_cells,
)
from cilner.text import plural
from cilner_desktop.charts.chart import SYMBOLS, Chart, Spot
from cilner_desktop.charts.training import PERCENTS
from cilner_desktop.state.drifting import sentences_of
from cilner_desktop.theme import theme

ROW_PIXELS = 26
FEWEST_ROWS = 5
MOST_NAMED_LINES = 12


class BeforeAfterChart(Chart):
    """A row for each type: a thin grey bar for before, a coloured one for after."""

    def __init__(self) -> None:
        super().__init__("F1 before and after")
        self._report: DriftReport | None = None
        self.invertY(True)

    def display(self, report: DriftReport, colours: Mapping[str, str]) -> None:
        self._report, self.colours = report, colours
        self.setMinimumHeight(ROW_PIXELS * (len(report.types) + len(report.new_types)) + 30)
        self.redraw()

    def draw(self) -> None:
        if not (report := self._report):
            return
        flagged = {*report.drifted, *report.leaps}
        names = [*report.new_types, *sorted(report.types, key=lambda name: name not in flagged)]
        for y, name in enumerate(names):
            if estimate := report.estimate(name):
                note, tip = self._draw_audited(estimate, y)
            elif name in report.types:
                note, tip = self._draw_old(report.types[name], y)
            else:
                note, tip = self._draw_new(report.new_types[name], y)
            is_past = name in flagged
            self.write(
                f"{note}{'  !' * is_past}",
                102,
                y,
                (0, 0.5),
                theme().colours.error if is_past else None,
            )
            area = QRectF(-40, y - 0.5, 240, 1)
            self.spots.append(Spot(area, f"{name}: {tip}", partial(sentences_of, report, name)))
        self.rule(list(PERCENTS), 90)
        self.label_ticks("left", dict(enumerate(names)))
        self.label_ticks("bottom", PERCENTS)
        self.setRange(
            xRange=(-1, 185), yRange=(-0.5, max(len(names), FEWEST_ROWS) - 0.5), padding=0
        )

    def _draw_audited(self, estimate: Estimate, y: int) -> tuple[str, str]:
        self._bar(estimate.label, estimate.f1, estimate.interval, estimate.marks, y)
        marks, f1 = plural(estimate.marks, "audited mark"), points(estimate.f1)
        tip = f"F1 {f1_within(estimate.f1, estimate.interval)} on the whole corpus, by {marks}"
        if change := estimate.change:
            self._bar_before(max(estimate.f1 - change.f1, 0), y)
            tip += f"\n{', '.join(change_cells(change))}"
        return f"{f1} by {marks}", tip

    def _draw_new(self, new: NewType, y: int) -> tuple[str, str]:
        f1, marks, found = new_type_cells(new)
        tip = f"F1 {f1} on {marks} held-out marks; {found} found in the sample"
        if not (score := new.score):
            return f"new, {found} found, no marks", tip
        counts = score.counts
        self._bar(new.label, counts.f1, score.interval, counts.marks, y)
        return f"new, {points(counts.f1)} on {plural(counts.marks, 'mark')}", tip

    def _draw_old(self, drift: TypeDrift, y: int) -> tuple[str, str]:
        before, after, change, marks, agreement, trend = score_cells(drift)
        fates = ", ".join(f"{n} {OUTCOME_NAMES[name]}" for name, n in drift.outcomes.items() if n)
        if drift.before and drift.after:
            counts = drift.after.counts
            self._bar_before(drift.before.counts.f1, y)
            self._bar(drift.label, counts.f1, drift.after.interval, counts.marks, y)
            note = f"{before} → {after} on {plural(counts.marks, 'mark')}"
            tip = f"F1 {before} to {after}, {change}, on {marks} held-out marks: {trend}\n{fates}"
            return f"{note}, {trend}" if trend in ("gain", "loss") else note, tip
        if drift.agreement is None:
            return NOT_MEASURED, "neither version finds one in the sample"
        outline = self.pen(self.ink(drift.label), width=1.5)
        self._rectangle(drift.agreement, y, 0.5, brush=self.ink(drift.label, 0.15), pen=outline)
        return (
            f"agreement {agreement}, no marks",
            f"no held-out marks, so the versions are compared\n{fates}",
        )

    def _bar(
        self, name: str, f1: float, interval: tuple[float, float], marks: int, y: float
    ) -> None:
        self._rectangle(f1, y, 0.42, brush=self.ink(name, 1 if marks >= FEWEST_MARKS else 0.3))
        ends = [100 * bound for bound in interval]
        self.addItem(pg.PlotCurveItem(ends, [y, y], pen=self.pen(theme().colours.text, 1.5)))

    def _bar_before(self, f1: float, y: float) -> None:
        self._rectangle(f1, y - 0.33, 0.16, brush=theme().colours.faint)

    def _rectangle(self, share: float, y: float, height: float, **style: object) -> None:
        style.setdefault("pen", pg.mkPen(None))
        self.addItem(pg.BarGraphItem(x0=[0], x1=[100 * share], y=[y], height=height, **style))


class HistoryChart(Chart):
    def __init__(self) -> None:
        super().__init__("F1 across versions")
        self._reports: Sequence[DriftReport] = ()
        self.name_axes(left="F1")

    def display(self, reports: Sequence[DriftReport], colours: Mapping[str, str]) -> None:
        self._reports, self.colours = reports, colours
        self.redraw()

    def draw(self) -> None:
        lines = defaultdict(list)
        for x, report in enumerate(self._reports):
            scores = {name: drift.after for name, drift in report.types.items()}
            scores |= {name: new.score for name, new in report.new_types.items()}
            for name, score in scores.items():
                if score:
                    lines[name].append((x, y := 100 * score.counts.f1))
                    tip = f"{name} in version {report.version}: F1 {y:.1f}"
                    tip += f" on {score.counts.marks} held-out marks"
                    self.spots.append(Spot(QPointF(x, y), tip, partial(sentences_of, report, name)))
        for (name, line), symbol in zip(lines.items(), cycle(SYMBOLS)):
            ink, (xs, ys) = self.ink(name), zip(*line, strict=True)
            pen = self.pen(ink, width=2)
            self.plot(xs, ys, pen=pen, symbol=symbol, symbolBrush=ink, symbolPen=None)
        worst = min((y for line in lines.values() for _, y in line), default=0)
        lowest = min(int(worst // 20) * 20, 80)
        step = (100 - lowest) / 4
        if is_named := len(lines) <= MOST_NAMED_LINES:
            self.label_ends({name: line[-1] for name, line in lines.items()}, step / 2.8, lowest)
        last, ticks = max(len(self._reports) - 1, 1), [lowest + step * n for n in range(5)]
        self.rule(ticks, 0)
        self.label_ticks("left", {tick: f"{tick:g}" for tick in ticks})
        self.label_ticks("bottom", {x: f"v{r.version}" for x, r in enumerate(self._reports)})
        self.setRange(
            xRange=(-0.08 * last, (1.7 if is_named else 1.08) * last),
            yRange=(lowest - step / 5, 100 + step / 5),
            padding=0,
        )
