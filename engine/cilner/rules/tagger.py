"""Rules as a layer over any tagger, and as a part of an exported model."""

import hashlib
import json
from collections import ChainMap, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import tee

from cilner.data import Span
from cilner.model.bundle import Bundle
from cilner.model.decode import cross
from cilner.model.tagger import Tagger
from cilner.rules.matching import Rule, RuleMatch, RuleSet

PART = "rules.json"


class RuledTagger(Tagger):
    """A tagger whose output obeys rules, even for a type that its model has not learnt."""

    def __init__(self, model: Tagger, rules: RuleSet) -> None:
        super().__init__(model.manifest, model.scorer, model.adopted)
        self.thresholds = dict.fromkeys(rules.labels, 0.0) | model.thresholds
        self.model = model
        self.rules = rules

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.model.labels, *self.rules.labels)))

    def to_bundle(self) -> Bundle:
        return bundle_rules(self.model.to_bundle(), self.rules)

    def candidates(self, texts: Iterable[str], floor: float = 1.0) -> Iterator[list[Span]]:
        # A lone string goes to the model as it is, which refuses it.
        for_model, for_rules = (texts, texts) if isinstance(texts, str) else tee(texts)
        for spans, text in zip(self.model.candidates(for_model, floor), for_rules, strict=True):
            yield self.rules.apply(text, spans)

    def decode(self, candidates: Iterable[Span], *, nested: bool = False) -> list[Span]:
        """A rule's span wins over the model's, and the longer of two rules' spans wins."""
        candidates = list(candidates)
        matches = [span for span in candidates if isinstance(span, RuleMatch)]
        if not matches:
            return super().decode(candidates, nested=nested)
        kept: list[Span] = []
        covering: dict[int, list[Span]] = defaultdict(list)

        def fits(span: Span) -> bool:
            rivals = (rival for i in range(span.start, span.end) for rival in covering.get(i, ()))
            return not any(not nested or cross(span, rival) for rival in rivals)

        for match in sorted(matches, key=lambda span: (span.start - span.end, span.start)):
            if fits(match):
                kept.append(Span(*match.key, match.score))
                for offset in range(match.start, match.end):
                    covering[offset].append(match)
        guessed = [span for span in candidates if not isinstance(span, RuleMatch) and fits(span)]
        kept += super().decode(guessed, nested=nested)
        return sorted(kept, key=lambda span: (span.start, -span.end, span.label))


def apply_rules(tagger: Tagger, rules: RuleSet | None) -> Tagger:
    """The tagger under these rules, or with none the tagger itself."""
    return RuledTagger(tagger, rules) if rules else tagger


def bundle_rules(bundle: Bundle, rules: RuleSet) -> Bundle:
    """The bundle with the rules as one more part. Its other parts are not read."""
    if not rules:
        return bundle
    rows = [(rule.action, rule.label, rule.phrase, rule.match_case) for rule in rules.rules]
    content = json.dumps(rows, ensure_ascii=False).encode()
    digests = {**bundle.manifest.parts, PART: hashlib.sha256(content).hexdigest()}
    parts = ChainMap({PART: content}, bundle.parts)  # type: ignore[arg-type]
    return Bundle(replace(bundle.manifest, parts=digests), parts)


def without_rules(bundle: Bundle) -> Bundle:
    digests = {name: digest for name, digest in bundle.manifest.parts.items() if name != PART}
    parts = {name: bundle.parts[name] for name in digests}
    return Bundle(replace(bundle.manifest, parts=digests), parts)


def rules_in(bundle: Bundle) -> list[Rule]:
    if PART not in bundle.manifest.parts:
        return []
    return [Rule(*row) for row in json.loads(bundle.parts[PART])]


def labels_of(bundle: Bundle) -> tuple[str, ...]:
    """The `labels` of the bundle's tagger, without loading it."""
    ruled = (rule.label for rule in rules_in(bundle) if rule.action == "always")
    return tuple(dict.fromkeys((*bundle.manifest.labels, *ruled)))


def load_tagger(bundle: Bundle, device: str | None = None) -> Tagger:
    """Like `Tagger.from_bundle`, under the rules that the bundle holds."""
    return apply_rules(Tagger.from_bundle(bundle, device), RuleSet(rules_in(bundle)))
