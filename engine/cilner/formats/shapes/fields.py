"""The parts that the records of all tools share."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from cilner.errors import InputError
from cilner.formats.options import Note, OnNote, ReadOptions
from cilner.formats.record import excerpt
from cilner.messages import Message, Part

Json = dict[str, Any]


@dataclass(slots=True)
class Context:
    """Where a record stands, and how it is to be read."""

    place: str
    options: ReadOptions
    on_note: OnNote
    number: int = 0

    def error(self, *parts: Part) -> InputError:
        return InputError(Message(f"{self.place}: ", *parts))

    def skip(self, message: str) -> None:
        self.on_note(Note(self.place, "skipped", message))

    def list_in(self, fields: Json, key: str) -> list[Any]:
        value = fields.get(key)
        if value is None or isinstance(value, list | tuple):
            return list(value or ())
        raise self.error(f"{excerpt(key)} is {excerpt(value)}. Make it a list.")

    def objects_in(self, fields: Json, key: str) -> list[Json]:
        members = self.list_in(fields, key)
        for member in members:
            if not isinstance(member, dict):
                raise self.error(f"{excerpt(key)} holds {excerpt(member)}. Make it an object.")
        return members


def first_of(fields: Json, keys: Iterable[str]) -> Any:
    for key in keys:
        if (value := fields.get(key)) is not None:
            return value
    return None


def as_name(value: Any) -> str | None:
    """An author or a time, which tools give as strings or as numbers."""
    return str(value) if isinstance(value, str | int) and value != "" else None


def without_nulls(**fields: Any) -> Json:
    return {key: value for key, value in fields.items() if value is not None}
