"""A method is a small description of what it adds to the one training loop. No torch here."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from cilner.errors import InputError
from cilner.train.settings import (
    EFFORT,
    FROZEN_ENCODER,
    LEARNING_O,
    SKD,
    SPANKL,
    TUNED_ENCODER,
    TUNED_LAYERS,
    Setting,
    Value,
    either,
)

MemoryKind = Literal["all", "exemplars", "none"]

ANY_MEMORY: tuple[MemoryKind, ...] = ("all", "exemplars", "none")
# The prototypes of old types are rebuilt from exemplars at each update.
EXEMPLARS: tuple[MemoryKind, ...] = ("exemplars",)
USUAL_EXEMPLARS = 5


@dataclass(frozen=True, slots=True)
class Method:
    name: str
    title: str
    family: str
    """The kind of model that it makes, and the only kind that it can continue from."""
    module: str
    """The module whose `learn(trainer)` runs it. A name, so that this table loads no torch."""
    parts: tuple[str, ...] = ()
    """What `--without` can switch off, less what has been."""
    memories: tuple[MemoryKind, ...] = ("none",)
    """What it can read of earlier text. The first is the usual."""
    settings: tuple[Setting, ...] = (TUNED_LAYERS,)
    changed: Mapping[str, Value] = field(default_factory=dict)
    honours_checks: bool = True
    """If not, every unmarked span is taught as no entity of any type."""
    continues: bool = True
    """If not, it trains a new model on all the marks, whatever the accepted version is."""

    @property
    def relabel(self) -> bool:
        """Old-type entities that the accepted version finds in the text become hard targets."""
        return "relabel" in self.parts

    @property
    def contrast(self) -> bool:
        """Contrastive learning shapes the representation that all types share."""
        return "contrast" in self.parts

    @property
    def distil(self) -> bool:
        """Where nobody checked for an old type, its scores are held to the accepted version's."""
        return "distil" in self.parts

    @property
    def replays(self) -> bool:
        return self.memories != ("none",)

    @property
    def picks_exemplars(self) -> bool:
        """Its exemplars are single words, chosen as in paper 1, and not whole marked passages."""
        return self.memories == EXEMPLARS

    @property
    def usual_memory(self) -> str | int:
        return USUAL_EXEMPLARS if self.memories[0] == "exemplars" else self.memories[0]

    @property
    def values(self) -> dict[str, Value]:
        return {s.name: self.changed.get(s.name, s.usual) for s in (EFFORT, *self.settings)}

    @property
    def effort(self) -> float:
        """How much it reads in training, as a share of the usual."""
        return float(self.values["effort"])

    def can_use(self, memory: str | int) -> bool:
        return ("exemplars" if str(memory).isdecimal() else memory) in self.memories

    def without(self, parts: Collection[str]) -> "Method":
        """Another method's part may be named too. It is off already."""
        if unknown := sorted(set(parts).difference(*(m.parts for m in METHODS.values()))):
            own = f"Its parts are {', '.join(self.parts)}" if self.parts else "It has none"
            raise InputError(f"The method '{self.name}' has no part '{unknown[0]}'. {own}.")
        return replace(self, parts=tuple(part for part in self.parts if part not in parts))

    def with_settings(self, given: Mapping[str, Value]) -> "Method":
        own = {setting.name: setting for setting in (EFFORT, *self.settings)}
        if unknown := sorted(set(given) - set(own)):
            raise InputError(
                f"--set {unknown[0]}: the method '{self.name}' has no such setting. "
                f"Use {either(own)}."
            )
        parsed = {name: own[name].parse(value) for name, value in given.items()}
        return replace(self, changed={**self.changed, **parsed})


METHODS = {
    method.name: method
    for method in (
        Method(
            "default",
            "Keep the old types",
            "spans",
            "train.default",
            ("relabel", "contrast", "distil", "profiles", "lexicon", "stand-ins"),
            ANY_MEMORY,
            (FROZEN_ENCODER,),
        ),
        Method(
            "joint",
            "Start again from all the marks",
            "spans",
            "train.default",
            ("contrast", "profiles", "lexicon"),
            ("all",),
            (FROZEN_ENCODER,),
            continues=False,
        ),
        Method(
            "finetune",
            "Plain fine-tuning (forgets)",
            "spans",
            "train.default",
            settings=(TUNED_ENCODER,),
            honours_checks=False,
        ),
        Method(
            "learning-o",
            "Learning O (Ma et al. 2023)",
            "prototypes",
            "baselines.learning_o",
            ("relabel", "contrast", "distil", "classifier"),
            EXEMPLARS,
            LEARNING_O,
        ),
        Method(
            "skd",
            "SKD-NER (Chen and He 2023)",
            "rotary-pairs",
            "baselines.skd",
            ("distil", "controller"),
            settings=SKD,
        ),
        Method("lwf", "LwF", "tags", "baselines.lwf", ("distil",)),
        Method("icarl", "iCaRL", "prototypes", "baselines.icarl", ("distil",), EXEMPLARS),
        # It trains no classifier, so it cannot teach the methods that distil one.
        Method("scr", "SCR", "bare-prototypes", "baselines.scr", memories=EXEMPLARS),
        Method("extendner", "ExtendNER", "tags", "baselines.extendner", ("distil",)),
        Method(
            "extendner-star",
            "ExtendNER with exemplars",
            "prototypes",
            "baselines.extendner",
            ("distil",),
            EXEMPLARS,
        ),
        Method("addner", "AddNER", "tags-by-step", "baselines.addner", ("distil",)),
        Method("spankl", "SpanKL", "pairs", "baselines.spankl", ("distil",), settings=SPANKL),
        Method("cfner", "CFNER", "tags", "baselines.cfner", ("neighbours", "curriculum")),
        Method("learn-review", "Learn and Review", "tags", "baselines.learn_review", ("review",)),
    )
}
_OTHER_NAMES = {"extendner*": "extendner-star"}


def find_method(name: str) -> Method:
    if (known := _OTHER_NAMES.get(name, name)) not in METHODS:
        raise InputError(f"--method {name}: there is no such method. Use {either(METHODS)}.")
    return METHODS[known]


def methods_of(family: str) -> list[str]:
    """The names of the methods that can continue from a version of this family."""
    return [name for name, method in METHODS.items() if method.family == family]
