"""Lists the public surface. At a release, pin it: `python tests/surface/listing.py RELEASE`.

A member is named by how a program reaches it, as in `cilner.Project.update().drift`. So a class
that is in no `__all__` may move or be renamed, as long as what it offers stays.
"""

import ast
import dataclasses
import enum
import functools
import inspect
import json
import re
import sys
import textwrap
import typing
from collections import deque
from importlib import import_module
from pathlib import Path
from unittest.mock import MagicMock

PACKAGES = ("cilner", "cilner_desktop", "cilner_labelstudio")
PROTOCOLS = ("__call__", "__contains__", "__enter__", "__getitem__", "__iter__", "__len__")
VARIABLE = re.compile(r"""["']((?:CILNER|LABEL_STUDIO)_[A-Z_]+)["']""")


def sources():
    """Each module's name and source."""
    for package in PACKAGES:
        folder = Path(import_module(package).__file__).parent
        for path in sorted(folder.rglob("*.py")):
            parts = path.relative_to(folder).with_suffix("").parts
            yield ".".join([package, *parts]).removesuffix(".__init__"), path.read_text("utf-8")


def exported():
    """Every name in an `__all__`, with its value."""
    modules = [import_module(name) for name, source in sources() if "\n__all__ = " in source]
    return {f"{m.__name__}.{name}": getattr(m, name) for m in modules for name in m.__all__}


def is_ours(thing):
    return inspect.isclass(thing) and thing.__module__.partition(".")[0] in PACKAGES


@dataclasses.dataclass(frozen=True)
class Attribute:
    """A field, or what `__init__` sets, with its annotation or the class that it is made of."""

    annotation: object
    module: str


@functools.cache
def members(cls):
    """The public methods, properties and attributes that cilner's own code gives a class."""
    found = {}
    for owner in filter(is_ours, reversed(cls.__mro__)):
        found |= vars(owner) | _set_by_init(owner)
        for name, annotation in inspect.get_annotations(owner).items():
            found[name] = Attribute(annotation, owner.__module__)
    return {name: m for name, m in found.items() if name[0] != "_" or name in PROTOCOLS}


def _set_by_init(cls):
    if "__init__" not in vars(cls) or dataclasses.is_dataclass(cls) or issubclass(cls, enum.Enum):
        return {}
    if not cls.__init__.__qualname__.startswith(cls.__name__):
        return {}
    found = {}
    for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(cls.__init__)))):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            found.setdefault(ast.unparse(node), None)
        elif isinstance(node, ast.Assign) and isinstance(node.value, ast.Call):
            found[ast.unparse(node.targets[0])] = ast.unparse(node.value.func)
    own = {name.removeprefix("self."): made_by for name, made_by in found.items()}
    return {name: Attribute(own[name], cls.__module__) for name in own if name.isidentifier()}


def function_of(member):
    """The function under a method or a property, if there is one."""
    for wrapped in ("fget", "func", "__func__"):
        member = getattr(member, wrapped, member)
    return inspect.unwrap(member) if inspect.isfunction(member) else None


def is_method(member):
    is_property = isinstance(member, property | functools.cached_property)
    return not is_property and function_of(member) is not None


def handed_out(member):
    """cilner's classes in a member's type, or in its return type."""
    if isinstance(member, Attribute):
        return _classes_in(member.annotation, member.module)
    if function := function_of(member):
        return _classes_in(function.__annotations__.get("return"), function.__module__)
    return []


def _classes_in(annotation, module):
    if isinstance(annotation, str):
        named = [vars(sys.modules[module]).get(name) for name in re.findall(r"\w+", annotation)]
        # A name that is imported only for type checkers is looked up among all the classes.
        late = [_classes().get(name) for name in re.findall(r"\w+", annotation)]
        return list(filter(is_ours, named)) or list(filter(is_ours, late))
    if isinstance(annotation, typing.ForwardRef):
        return _classes_in(annotation.__forward_arg__, module)
    inner = [cls for part in typing.get_args(annotation) for cls in _classes_in(part, module)]
    return [annotation] if is_ours(annotation) else inner


@functools.cache
def _classes():
    modules = [m for name, m in sys.modules.copy().items() if name.partition(".")[0] in PACKAGES]
    return {c.__name__: c for m in modules for c in vars(m).values() if is_ours(c)}


def parameters(function, *, bound=False):
    """As in a `def`, without annotations, and with `...` for each default."""
    signature = inspect.signature(function)
    plain = [
        p.replace(annotation=p.empty, default=p.empty if p.default is p.empty else ...)
        for p in list(signature.parameters.values())[bound:]
    ]
    return str(inspect.Signature(plain)).replace("Ellipsis", "...")


def describe(thing):
    """The parameters of what is called, the items of a list of names, or else None."""
    if is_ours(thing):
        has_own_init = inspect.isfunction(thing.__init__) and not issubclass(thing, enum.Enum)
        return parameters(thing) if has_own_init else None
    if inspect.isfunction(inspect.unwrap(thing)):
        return parameters(thing)
    if isinstance(thing, tuple | list | dict) and all(isinstance(item, str) for item in thing):
        return list(thing)
    return None


def describe_member(member):
    if is_method(member):
        return parameters(function_of(member), bound=not isinstance(member, staticmethod))
    return None


def step(name, member):
    return f"{name}()" if is_method(member) else name


def classes_by_path(names):
    """The exported classes, what `Project` hands out, and the plain values that any of them give.

    Each is listed once, under the shortest way to reach it.
    """
    paths = {}
    waiting = deque((path, thing) for path, thing in names.items() if is_ours(thing))
    waiting += [
        (f"{path}()", cls)
        for path, thing in names.items()
        for cls in handed_out(thing)
        if dataclasses.is_dataclass(cls)
    ]
    while waiting:
        path, cls = waiting.popleft()
        if cls in paths:
            continue
        paths[cls] = path
        for name, member in members(cls).items():
            waiting += [
                (f"{path}.{step(name, member)}", given)
                for given in handed_out(member)
                if path == "cilner.Project" or dataclasses.is_dataclass(given)
            ]
    return [(path, cls) for cls, path in paths.items()]


def python_api():
    names = exported()
    listed = {path: describe(thing) for path, thing in names.items()}
    for path, cls in classes_by_path(names):
        listed |= {f"{path}.{name}": describe_member(m) for name, m in members(cls).items()}
    return listed


def look_up(path, names):
    """What `python_api` would list for this path today. A KeyError if it leads nowhere."""
    if path in names:
        return describe(names[path])
    root = max((name for name in names if re.match(rf"{re.escape(name)}[.(]", path)), key=len)
    *way, last = path.removeprefix(root).replace("()", "").split(".")[1:]
    classes = [names[root]] if is_ours(names[root]) else handed_out(names[root])
    for name in way:
        found = [members(cls)[name] for cls in classes if name in members(cls)]
        classes = [cls for member in found for cls in handed_out(member)]
    for cls in classes:
        if last in members(cls):
            return describe_member(members(cls)[last])
    raise KeyError(path)


def walk_commands():
    """Each command and group that `--help` shows, with the words that run it."""
    from typer.main import get_command

    from cilner.cli import build_app

    def walk(words, command):
        yield words, command
        for name, child in getattr(command, "commands", {}).items():
            if not child.hidden:
                yield from walk(f"{words} {name}", child)

    return walk("cilner", get_command(build_app()))


def commands():
    """Each command's arguments, with its required flags, as the parameters of a function."""
    listed = {}
    for words, command in walk_commands():
        arguments = [p for p in command.params if p.param_type_name == "argument"]
        single = [f"arg{n}{'' if p.required else '=...'}" for n, p in enumerate(arguments)]
        several = bool(arguments) and arguments[-1].nargs == -1
        if several and not arguments[-1].required:
            single.pop()
        required = [p for p in command.params if p.required and p not in arguments]
        flags = [max(p.opts, key=len).strip("-").replace("-", "_") for p in required]
        star = ["*more"] if several else ["*"] if flags else []
        listed[words] = f"({', '.join([*single, *star, *flags])})"
    return listed


def flags():
    """For each spelling of each flag, how it can be used."""
    return {
        f"{words} {flag}": ["alone" if p.is_flag else "with a value"] + ["repeated"] * p.multiple
        for words, command in walk_commands()
        for p in command.params
        if p.param_type_name == "option" and not p.hidden
        for flag in (*p.opts, *p.secondary_opts)
    }


def routes():
    from cilner_labelstudio.backend.app import build_app

    app = build_app(**dict.fromkeys(inspect.signature(build_app).parameters, MagicMock()))
    return dict.fromkeys(f"{verb} {route.path}" for route in app.routes for verb in route.methods)


def factory_settings():
    from spacy.language import Language

    import_module("cilner.export.factory")
    return dict.fromkeys(Language.get_factory_meta("cilner").default_config)


def environment_variables():
    return dict.fromkeys(name for _, source in sources() for name in VARIABLE.findall(source))


SECTIONS = {
    section.__name__: section
    for section in (python_api, commands, flags, routes, factory_settings, environment_variables)
}

if __name__ == "__main__":
    (release,) = sys.argv[1:]
    lines = [
        json.dumps([title, name, shape]) + "\n"
        for title, section in SECTIONS.items()
        for name, shape in sorted(section().items())
    ]
    with Path(__file__).with_name(f"{release}.jsonl").open("x", encoding="utf-8") as file:
        file.writelines(lines)
