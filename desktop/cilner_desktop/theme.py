"""The light and the dark look."""

from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from string import Template

from PySide6.QtCore import QObject, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication

ICONS = Path(__file__).parent / "icons"
CHOICES = ("system", "light", "dark")
DARKEST_ON_DARK, LIGHTEST_ON_LIGHT = 0.45, 0.72


@dataclass(frozen=True, slots=True)
class Colours:
    window: str
    sidebar: str
    card: str
    line: str
    border: str
    text: str
    muted: str
    faint: str
    accent: str
    action: str
    tint: str
    good: str
    good_tint: str
    warning: str
    warning_tint: str
    error: str
    error_tint: str


LIGHT = Colours(
    window="#f6f7f9",
    sidebar="#eceef2",
    card="#ffffff",
    line="#dfe2e8",
    border="#c5cad3",
    text="#1b1f27",
    muted="#5b6472",
    faint="#818a99",
    accent="#1f63d1",
    action="#1f63d1",
    tint="#dae6fb",
    good="#0a7d5c",
    good_tint="#e2f5ee",
    warning="#a86200",
    warning_tint="#fdf1d9",
    error="#bb3a12",
    error_tint="#fde9e2",
)
DARK = Colours(
    window="#181b20",
    sidebar="#121418",
    card="#21252c",
    line="#2e333c",
    border="#444b57",
    text="#e7e9ee",
    muted="#a2aab8",
    faint="#7f8897",
    accent="#74a9ff",
    action="#2f6fdb",
    tint="#263a5c",
    good="#3fc79c",
    good_tint="#16322b",
    warning="#eeb04a",
    warning_tint="#382d16",
    error="#ff8f6b",
    error_tint="#3d221b",
)


class Theme(QObject):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.colours = LIGHT
        self._choice: str | None = None
        QApplication.styleHints().colorSchemeChanged.connect(self._follow_system)

    def choose(self, choice: str) -> None:
        """One of `CHOICES`."""
        if self._choice is None:
            QApplication.setStyle("Fusion")
        if choice != self._choice:
            self._choice = choice
            self._apply()

    def ink(self, colour: str, alpha: float = 1.0) -> QColor:
        """A type's colour, made lighter or darker where it would vanish into the background."""
        ink = QColor(colour)
        channels = ink.redF(), ink.greenF(), ink.blueF()
        luma = 0.3 * channels[0] + 0.59 * channels[1] + 0.11 * channels[2]
        if self.colours is DARK:
            white = max(DARKEST_ON_DARK - luma, 0) / max(1 - luma, 0.01)
            red, green, blue = (value + white * (1 - value) for value in channels)
        else:
            red, green, blue = (
                value * min(LIGHTEST_ON_LIGHT / max(luma, 0.01), 1) for value in channels
            )
        return QColor.fromRgbF(red, green, blue, alpha)

    def _follow_system(self) -> None:
        if self._choice == "system":
            self._apply()

    def _apply(self) -> None:
        system_is_dark = QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        is_dark = self._choice == "dark" or (self._choice == "system" and system_is_dark)
        self.colours = DARK if is_dark else LIGHT
        sheet = Template((ICONS.parent / "style.qss").read_text("utf-8"))
        QApplication.setPalette(_palette(self.colours))
        if isinstance(app := QApplication.instance(), QApplication):
            app.setStyleSheet(sheet.substitute(asdict(self.colours), icons=ICONS.as_posix()))
        self.changed.emit()


@cache
def theme() -> Theme:
    return Theme()


def icon(name: str) -> QIcon:
    """One of the line drawings in `ICONS`, in the theme's colours."""
    drawn, colours = QIcon(), theme().colours
    for mode, colour in ((QIcon.Mode.Normal, colours.muted), (QIcon.Mode.Selected, colours.accent)):
        source = (ICONS / f"{name}.svg").read_text("utf-8").replace("currentColor", colour)
        pixmap = _blank()
        with QPainter(pixmap) as painter:
            QSvgRenderer(source.encode()).render(painter)
        drawn.addPixmap(pixmap, mode)
    return drawn


def swatch(colour: str) -> QIcon:
    return _swatch(theme().ink(colour).name())


@cache
def _swatch(colour: str) -> QIcon:
    pixmap = _blank()
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colour))
        painter.drawRoundedRect(QRectF(pixmap.rect()).adjusted(9, 9, -9, -9), 16, 16)
    drawn = QIcon(pixmap)
    drawn.addPixmap(pixmap, QIcon.Mode.Selected)
    return drawn


def _blank() -> QPixmap:
    # Large enough for a screen with four pixels to the point.
    pixmap = QPixmap(72, 72)
    pixmap.fill(Qt.GlobalColor.transparent)
    return pixmap


def _palette(colours: Colours) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(colours.card), QColor(colours.window))
    inks = (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)
    for roles, colour in (
        (inks, colours.text),
        ((role.Base, role.Button, role.ToolTipBase), colours.card),
        ((role.Window, role.AlternateBase), colours.window),
        ((role.PlaceholderText,), colours.faint),
        ((role.Highlight, role.Accent), colours.action),
        ((role.Link,), colours.accent),
        ((role.HighlightedText,), "white"),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in inks:
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(colours.faint))
    return palette
