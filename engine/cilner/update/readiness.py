"""Whether what an update would read is enough to leave a type no worse than it found it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from cilner.data import Document
from cilner.messages import Message, Part, Remedy
from cilner.text.plural import plural
from cilner.update.material import Material, Memory, count_marks
from cilner.update.merged import PartialChecks

THIN_MARKS = 25
# Only checked text shows what is not of a type. With this many checked marks, there is enough.
AMPLE_MARKS = 300
CHECKED_SHARE = 2 / 3

READ_ALL = Remedy("read the earlier marks too", "update", {"memory": "all"})


def lack_of_checks(
    name: str, material: Material, partial: PartialChecks, change: str | None
) -> Message | None:
    """For a type that was sent back to be checked, by the `change` whose title is given."""
    documents = [
        replace(document, checks=(*(document.checks or ()), *partial.by_document.get(i, ())))
        for i, document in material.new.items()
    ]
    documents += [passage.content for passage in material.replayed]
    under_checks = [is_checked for d in documents for is_checked in _find_checked(d, name)]
    checked, marks = sum(under_checks), len(under_checks)
    if checked >= (needed := min(round(CHECKED_SHARE * marks), AMPLE_MARKS)):
        return None
    remedies: list[Part] = [
        Remedy(
            f"Check the passages of {needed - checked:,} more",
            "annotate",
            {"types": [name], "scope": "sent back"},
        ),
        Remedy(
            f"import again the files that mark every {name}",
            "import",
            {"replace": True, "checked_for": [name]},
        ),
    ]
    if change:
        remedies.append(Remedy(f"undo {change}", "types undo", arguments=[name]))
    return Message(
        f"{name} cannot be learnt afresh yet: {checked:,} of its {plural(marks, 'mark')} are in "
        f"text that is checked for it, so it would be found nearly everywhere. ",
        Message.joined(remedies, ", or "),
        ".",
    )


def lack_of_marks(
    name: str, read: int, stored: int, memory: Memory, *, can_widen: bool
) -> Message | None:
    """For a type that is to be forgotten, and learnt from the marks that memory allows."""
    if read and not (can_widen and read < min(stored / 2, AMPLE_MARKS)):
        return None
    amount = f"only {read:,} of its {stored:,} marks" if read else "no mark of it"
    return Message(
        f"{name} cannot be learnt afresh: with memory set to {memory}, this update reads "
        f"{amount}. Mark some more, ",
        *((READ_ALL, ", ") if can_widen and stored > read else ()),
        "or retire the type.",
    )


def lack_of_context(material: Material, stored: Mapping[str, int]) -> Message | None:
    """For an update that only corrects. A few corrections read alone wipe their type out."""
    read = count_marks(material.documents).total()
    rejections = sum(len(document.rejected) for document in material.new.values())
    if read >= min(THIN_MARKS + rejections, sum(stored.values()) / 2):
        return None
    names = ", ".join(sorted(material.spoken_of))
    return Message(
        f"This update would learn {names} from {plural(len(material.documents), 'text')} with "
        f"{plural(read, 'mark')}, and lose much of what the model knows. Mark more first, or ",
        READ_ALL,
        ".",
    )


def warn_unchecked(names: Sequence[str]) -> Message:
    return Message(
        f"No training text was checked for {', '.join(names)}, so a model sees little of what is "
        "not one, and finds far too many. ",
        Remedy("Finish some passages", "annotate", {"types": [*names]}),
        ", or ",
        Remedy("import checked text", "import", {"checked_for": [*names]}),
        ".",
    )


def _find_checked(document: Document, name: str) -> list[bool]:
    """For each mark of a type, whether it is in text that was checked for the type."""
    ranges = document.checked_ranges(name)
    return [
        any(start <= span.start and span.end <= end for start, end in ranges)
        for span in document.undisputed
        if span.label == name
    ]
