"""When each label was on offer, and so what an annotation was checked for.

Label Studio does not record which labels an annotator had. So cilner notes the config whenever it
sees it, and takes a mark as proof that its label was there. Times are by the server's clock.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from math import inf
from typing import Any, Self


@dataclass(slots=True)
class Offer:
    """One stretch of time in which the config had a label."""

    label: str
    absent_at: float | None
    """When it was last seen to be missing. None: it was there at the first look."""
    since: float
    """The earliest time at which it is known to have been there."""
    is_new: bool
    """Whether the accepted version had yet to learn it."""
    until: float | None = None
    last_marked: float = 0.0


@dataclass(slots=True)
class Timeline:
    first_look: float | None = None
    last_look: float | None = None
    offers: list[Offer] = field(default_factory=list)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        return cls(**{**fields, "offers": [Offer(**offer) for offer in fields["offers"]]})

    def look(self, labels: Iterable[str], learnt: Collection[str], now: float) -> None:
        """Notes the labels that the config has now."""
        current = {offer.label: offer for offer in self.offers if offer.until is None}
        for label in dict.fromkeys(labels):
            if not current.pop(label, None):
                self.offers.append(Offer(label, self.last_look, now, label not in learnt))
        for removed in current.values():
            removed.until = self.last_look
        self.first_look, self.last_look = self.first_look or now, now

    def witness(self, label: str, saved_at: float, *, by_hand: bool) -> None:
        """Notes a mark. An accepted pre-annotation is not one `by_hand`."""
        if offers := self._not_ruled_out(label, saved_at):
            offer = offers[-1]
            offer.since = min(offer.since, saved_at)
            if by_hand:
                offer.last_marked = max(offer.last_marked, saved_at)

    def inherit(self, old: str, new: str) -> None:
        """A label that is only another's new name has been on offer for as long as that one."""
        if earlier := [replace(offer, label=new) for offer in self.offers if offer.label == old]:
            own = [offer for offer in self.offers if offer.label == new]
            earlier[-1].until = None
            earlier[-1].last_marked = max(offer.last_marked for offer in (earlier[-1], *own))
            self.offers = [offer for offer in self.offers if offer.label != new] + earlier

    def offered_together(self, first: str, second: str) -> bool:
        return any(
            max(a.since, b.since) <= min(a.until or inf, b.until or inf)
            for a in self.offers
            if a.label == first
            for b in self.offers
            if b.label == second
        )

    def is_before_first_look(self, made_at: float) -> bool:
        return self.first_look is None or made_at < self.first_look

    def could_have_used(self, label: str, made_at: float) -> bool:
        """False only where the label is known to have come later."""
        is_known = any(offer.label == label for offer in self.offers)
        return not is_known or bool(self._not_ruled_out(label, made_at))

    def checked_for(self, made_at: float) -> frozenset[str]:
        """The labels on offer then, less the old ones that annotators seem to be passing over.

        After adding a label, a team may mark only that. To read such work as "no entity" of the
        other types would make the model forget them. So an older label counts again only once
        somebody has marked it by hand since.
        """
        offers = [o for o in self.offers if o.since <= made_at <= (o.until or made_at)]
        added_at = max((offer.since for offer in offers if offer.is_new), default=0.0)
        return frozenset(
            offer.label
            for offer in offers
            if offer.last_marked >= added_at or (offer.is_new and offer.since == added_at)
        )

    def _not_ruled_out(self, label: str, moment: float) -> list[Offer]:
        return [o for o in self.offers if o.label == label and (o.absent_at or 0) < moment]
