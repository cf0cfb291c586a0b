"""Every mention in the project's documents: people's marks, and the accepted version's guesses."""

from cilner.mentions.predictions import Prediction as Prediction
from cilner.mentions.preview import (
    Example as Example,
    RulePreview as RulePreview,
    preview_rules,
)
from cilner.mentions.results import (
    Correction as Correction,
    Form as Form,
    Mention as Mention,
    Query,
    Record as Record,
    confirm,
    reject,
    retype,
    surroundings as surroundings,
)
from cilner.mentions.tables import write_mentions
from cilner.mentions.term_lists import read_rules as read_rules

__all__ = ["Query", "confirm", "preview_rules", "reject", "retype", "write_mentions"]
