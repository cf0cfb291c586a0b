"""Phrases that are always, or never, of a type. They act on any tagger's output, with no update."""

# An exported pipeline imports this package, so nothing here may load the project's store.
from cilner.rules.matching import Action as Action, Rule as Rule, RuleSet as RuleSet
from cilner.rules.tagger import apply_rules as apply_rules

__all__ = ["Rule"]
