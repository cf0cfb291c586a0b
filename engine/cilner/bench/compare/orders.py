"""Task orders: which types each step adds."""

import json
from importlib.resources import files
from pathlib import Path

from cilner.errors import InputError

Tasks = tuple[tuple[str, ...], ...]

# The order in a corpus folder's own steps.json.
OWN = "own"

# The SKD-NER paper's Table 4. Those of Ma et al., Tables 11 to 16, are in orders.json.
_COARSE_FEWNERD = (
    "location person organization other product building art event",
    "organization product art event other person location building",
    "product event other person art location building organization",
    "building other product person organization location art event",
)
_SINGLE_ONTONOTES = (
    "ORG PERSON GPE DATE CARDINAL NORP",
    "DATE NORP PERSON CARDINAL ORG GPE",
    "GPE CARDINAL ORG NORP DATE PERSON",
    "NORP ORG DATE PERSON GPE CARDINAL",
    "CARDINAL GPE NORP ORG PERSON DATE",
    "PERSON DATE CARDINAL GPE NORP ORG",
)


def presets() -> dict[str, Tasks]:
    listed = json.loads((files(__package__) / "orders.json").read_bytes())
    orders = {name: tuple(map(tuple, tasks)) for name, tasks in listed.items()}
    fine = sorted(label for task in orders["fewnerd-1"] for label in task)
    for number, order in enumerate(_COARSE_FEWNERD, 1):
        orders[f"fewnerd-coarse-{number}"] = tuple(
            tuple(label for label in fine if label.startswith(f"{coarse}-"))
            for coarse in order.split()
        )
    for number, order in enumerate(_SINGLE_ONTONOTES, 1):
        orders[f"ontonotes-single-{number}"] = tuple((label,) for label in order.split())
    return orders


def find_orders(name: str, folder: Path) -> dict[str, Tasks]:
    """A preset, a family of them such as "fewnerd", a JSON file, or the folder's own order."""
    if name == OWN:
        return {OWN: _read_order(folder / "steps.json")}
    known = presets()
    if found := {key: known[key] for key in known if name in (key, key.rpartition("-")[0])}:
        return found
    if name.endswith(".json"):
        return {Path(name).stem: _read_order(Path(name))}
    raise InputError(
        f"--order {name}: there is no such order. Use {OWN}, a .json file that lists the types "
        f"of each step, or one of {', '.join(known)}."
    )


def _read_order(path: Path) -> Tasks:
    advice = "a JSON list with a list of types for each step"
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Write {advice}, or give another --order.")
    try:
        tasks = json.loads(path.read_bytes())
    except ValueError:
        tasks = None
    if not (_is_list_of(list, tasks) and all(_is_list_of(str, task) for task in tasks)):
        raise InputError(f"{path}: it must be {advice}.")
    labels = [label for task in tasks for label in task]
    if repeated := [label for label in labels if labels.count(label) > 1]:
        raise InputError(f"{path}: it lists {repeated[0]} twice. Give each type to one step.")
    return tuple(map(tuple, tasks))


def _is_list_of(kind: type, value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, kind) for v in value)
