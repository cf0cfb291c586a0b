"""Names that a package offers at its top level, and imports only when they are first used."""

from collections.abc import Callable, Collection, Mapping
from importlib import import_module
from typing import Any


def lazy_exports(package: str, modules: Mapping[str, Collection[str]]) -> Callable[[str], Any]:
    """A `__getattr__` for `package` (PEP 562), given the names that each sub-module supplies."""

    def find(name: str) -> Any:
        for module, names in modules.items():
            if name in names:
                return getattr(import_module(f"{package}.{module}"), name)
        raise AttributeError(f"module '{package}' has no attribute '{name}'")

    return find
