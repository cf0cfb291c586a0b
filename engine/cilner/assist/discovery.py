"""From groups of names to candidates for new types: those that no type covers yet."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from cilner.assist.clusters import FEWEST_PHRASES, Group
from cilner.assist.occurrences import occurrence_at
from cilner.assist.results import Cluster, Occurrence
from cilner.data import Span
from cilner.progress import OnProgress, Stage
from cilner.project import Project

Find = Callable[[Sequence[str]], Iterable[Sequence[Span]]]

EXAMPLES = 20
SHOWN_TO_MODELS = 8
KNOWN_IF_MARKED = 0.3
KNOWN_IF_GUESSED = 0.5


def candidates(
    project: Project, groups: Sequence[Group], models: Sequence[Find], on_progress: OnProgress
) -> Iterator[Cluster]:
    """The groups that are neither marked nor found by one of the `models`, less their marks."""
    stage = Stage(on_progress, "Comparing with the known types", len(groups))
    for group in groups:
        places = [
            (occurrence_at(stored.id, stored.merged(), member.start, member.end), member.count)
            for member in group.members
            if (
                stored := project.documents.read_range(member.document_id, member.start, member.end)
            )
            and not stored.held_out
        ]
        unmarked = [(found, n) for found, n in places if not found.marked and not found.overlapping]
        examples = tuple(found for found, _ in unmarked[:EXAMPLES])
        enough = max(FEWEST_PHRASES, (1 - KNOWN_IF_MARKED) * len(places))
        if len(unmarked) >= enough and not _is_guessed(examples[:SHOWN_TO_MODELS], models):
            phrases = tuple(" ".join(found.text.split()) for found in examples)
            yield Cluster(phrases, examples, sum(n for _, n in unmarked), group.cohesion)
        stage.advance()


def _is_guessed(examples: Sequence[Occurrence], models: Sequence[Find]) -> bool:
    """A guess counts if it covers most of a name: "Oslo" does not explain "Bank of Oslo"."""
    texts = [found.before + found.text + found.after for found in examples]
    guessed = set()
    for find in models:
        for found, spans in zip(examples, find(texts), strict=True):
            start, end = len(found.before), len(found.before) + len(found.text)
            if any(min(end, s.end) - max(start, s.start) > 0.6 * len(found.text) for s in spans):
                guessed.add(found)
    return len(guessed) >= KNOWN_IF_GUESSED * len(examples)
