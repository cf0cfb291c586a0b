"""Messages whose remedies are data: a flag on the command line, and a button in the window."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self

__all__ = ["Flag", "Message", "Remedy"]

ANNOTATE = "annotate"


@dataclass(frozen=True, slots=True)
class Remedy:
    """Something to do, in words that suit every front end, and the command that does it.

    `Remedy("learn it afresh", "update", {"relearn": ["DRUG"]})` reads "learn it afresh with
    --relearn DRUG". An option that is True is a bare flag, and one that is False is to be left out.
    The command "annotate" stands for the editor, and takes `types` and `scope`.
    """

    words: str
    command: str
    options: Mapping[str, Any] = field(default_factory=dict)
    arguments: Sequence[str] = field(default_factory=list)

    def __str__(self) -> str:
        if self.command == ANNOTATE:
            return f"{self.words} in the editor"
        given = [str(Flag(name, v)) for name, v in self.options.items() if v is not False]
        left_out = [str(Flag(name)) for name, v in self.options.items() if v is False]
        if self.arguments:
            group, *action = self.command.split()
            words = ["cilner", group, "PROJECT", *action, shlex.join(self.arguments), *given]
            given = [f"`{' '.join(words)}`"]
        elif not self.options:
            given = [f"`cilner {self.command}`"]
        clauses = (("with", given), ("without", left_out))
        return " ".join([self.words, *(f"{w} {' '.join(flags)}" for w, flags in clauses if flags)])


@dataclass(frozen=True, slots=True)
class Flag:
    """A value that the user gave. The command line names its flag too."""

    name: str
    value: Any = True

    @property
    def words(self) -> str:
        values = self.value if isinstance(self.value, list | tuple) else [self.value]
        return "" if self.value is True else ",".join(map(str, values))

    def __str__(self) -> str:
        return f"--{self.name.replace('_', '-')} {self.words}".rstrip()


Part = str | Remedy | Flag


class Message(str):
    """Its parts joined, as the command line words them. `plain` is the wording for a window.

    An f-string or `+` gives a bare string, so extend one as `Message(prefix, message)`.
    """

    parts: tuple[Part, ...]

    def __new__(cls, *parts: Part) -> Self:
        message = super().__new__(cls, "".join(map(str, parts)))
        nested = (part.parts if isinstance(part, Message) else (part,) for part in parts)
        message.parts = tuple(part for group in nested for part in group)
        return message

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.parts

    @classmethod
    def joined(cls, messages: Iterable[Part], separator: str = " ") -> Self:
        return cls(*[part for message in messages for part in (separator, message)][1:])

    @property
    def plain(self) -> str:
        return "".join(part if isinstance(part, str) else part.words for part in self.parts)

    @property
    def remedies(self) -> list[Remedy]:
        found = [part for part in self.parts if isinstance(part, Remedy)]
        return [remedy for at, remedy in enumerate(found) if remedy not in found[:at]]

    def to_json(self) -> list[Any]:
        return [part if isinstance(part, str) else asdict(part) for part in self.parts]

    @classmethod
    def from_json(cls, parts: Iterable[Any]) -> Self:
        return cls(
            *(p if isinstance(p, str) else (Remedy if "command" in p else Flag)(**p) for p in parts)
        )
