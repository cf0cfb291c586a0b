"""A method is a small description of what it adds to the one training loop. No torch here."""

from dataclasses import dataclass, replace

from cilner.errors import InputError


@dataclass(frozen=True, slots=True)
class Method:
    name: str
    relabel: bool = False
    """Old-type entities that the accepted version finds in the text become hard targets."""
    contrast: bool = False
    """O-contrastive learning on the shared span representation."""
    distil: bool = False
    """Where nobody checked for an old type, its scores are held to the accepted version's."""
    honours_checks: bool = True
    """If not, every unmarked span is taught as no entity of any type."""
    replays: bool = True

    @property
    def parts(self) -> list[str]:
        return [part for part in PARTS if getattr(self, part)]

    def without(self, parts: frozenset[str]) -> "Method":
        if unknown := sorted(parts - set(PARTS)):
            raise InputError(
                f"An update has no part '{unknown[0]}'. Its parts are {', '.join(PARTS)}."
            )
        return replace(self, **dict.fromkeys(parts, False))  # type: ignore[arg-type]


PARTS = ("relabel", "contrast", "distil")
METHODS = {
    method.name: method
    for method in (
        Method("default", relabel=True, contrast=True, distil=True),
        Method("finetune", honours_checks=False, replays=False),
    )
}


def find_method(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"--method {name}: there is no such method. Use {' or '.join(METHODS)}.")
    return METHODS[name]
