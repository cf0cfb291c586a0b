"""How a benchmark's runs are carried out."""

from dataclasses import dataclass

SPACY_EPOCHS = 10


@dataclass(frozen=True, slots=True)
class Options:
    """Each field is a flag of the same name."""

    encoder: str | None = None
    device: str | None = None
    jobs: int = 1
    last_only: bool = False
    keep: bool = False
    spacy_pipeline: str | None = None
    spacy_epochs: int = SPACY_EPOCHS
