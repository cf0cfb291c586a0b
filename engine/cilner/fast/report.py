"""What was measured of a fast export."""

from dataclasses import dataclass

USUAL_AGREEMENT = 96.0


@dataclass(frozen=True, slots=True)
class FastReport:
    """The fast model beside its source, on passages that it did not learn from."""

    agreement: float
    """The F1 of its entities against the source's, from 0 to 100."""
    entities: int
    passages: int
    words_a_second: int
    source_words_a_second: int
    forms: dict[str, str]
    """What became of each of the version's models, in words."""
    advice: str | None = None

    def describe(self) -> list[str]:
        ratio = self.words_a_second / max(self.source_words_a_second, 1)
        return [
            f"Speed: {self.words_a_second:,} words a second, {ratio:.1f} times the source "
            f"version's {self.source_words_a_second:,}, on the CPU that made the export.",
            f"Agreement with the source version: F1 {self.agreement:.1f}, on {self.entities:,} "
            f"entities in {self.passages:,} passages that the fast model did not learn from.",
            *(f"{model}: {form}." for model, form in self.forms.items()),
        ]
