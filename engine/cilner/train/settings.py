"""The settings that `--set NAME=VALUE` may change. Each method lists those that it has."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from cilner.errors import InputError

Value = str | float


@dataclass(frozen=True, slots=True)
class Setting:
    name: str
    usual: Value
    words: tuple[str, ...] = ()
    """What it takes beside the usual word."""
    numbers: tuple[float, float] | None = None
    """The least and the greatest number that it takes, if it takes any."""

    def parse(self, given: Value) -> Value:
        words = [self.usual, *self.words] if isinstance(self.usual, str) else [*self.words]
        text = str(given).strip().lower()
        if text in words:
            return text
        if self.numbers:
            least, most = self.numbers
            with suppress(ValueError):
                if least <= float(text) <= most:
                    return float(text)
            words.append(f"a number from {least:g} to {most:g}")
        raise InputError(f"--set {self.name}={given}: use {either(words)}.")


def parse_settings(assignments: Iterable[str]) -> dict[str, Value]:
    """What the command line was given as NAME=VALUE."""
    settings: dict[str, Value] = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment}: write NAME=VALUE, such as effort=0.5.")
        settings[name.strip()] = value
    return settings


def either(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} or {last}" if others else last


EFFORT = Setting("effort", 1.0, numbers=(0.01, 100))
FROZEN_ENCODER = Setting("encoder", "frozen", ("tuned",))
TUNED_ENCODER = Setting("encoder", "tuned", ("frozen",))
TUNED_LAYERS = Setting("tuned-layers", "3", ("2", "1"))

LEARNING_O = (
    TUNED_LAYERS,
    Setting("relabel-by", "prototype", ("neighbour", "model")),
    Setting("beta", 0.98, numbers=(0, 1)),
    Setting("contrast", "entity-aware", ("plain", "entity-only")),
    Setting("entity-threshold", "adaptive", numbers=(-1, 1)),
    # Where the paper's text and its authors' code differ.
    Setting("contrast-means", "code", ("paper",)),
    Setting("o-negatives", "code", ("paper",)),
    Setting("prototypes", "code", ("paper",)),
    Setting("relabel-threshold", "code", ("paper",)),
    Setting("neighbour-rule", "code", ("paper",)),
)

SPAN_DISTILLATION = (
    Setting("temperature", 1.0, numbers=(0.5, 4)),
    Setting("distil-weight", 1.0, numbers=(0.1, 4)),
)
SKD = (
    TUNED_LAYERS,
    Setting("span-loss", "globalpointer", ("printed", "bce")),
    *SPAN_DISTILLATION,
    # The paper gives none. After a few hundred marks, a half finds under half of the entities.
    Setting("threshold", 0.2, numbers=(0.01, 0.99)),
)
SPANKL = (
    TUNED_LAYERS,
    Setting("span-loss", "bce", ("globalpointer", "printed")),
    *SPAN_DISTILLATION,
    Setting("threshold", 0.5, numbers=(0.01, 0.99)),
)
