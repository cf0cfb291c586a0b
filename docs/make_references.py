"""Writes api.md and cli.md from the code: `python docs/make_references.py`."""

import ast
import inspect
import re
import sys
import textwrap
from itertools import groupby, pairwise
from pathlib import Path

DOCS = Path(__file__).resolve().parent
# The references show the same surface that the tests pin.
sys.path.append(str(DOCS.parent / "tests"))
from surface import listing  # noqa: E402

NOTICE = "<!-- Written by docs/make_references.py. Change the code, and run that. -->"


def cli_page():
    yield "# Command reference"
    yield NOTICE
    yield "Every command and option. [Commands and Python](commands.md) shows them at work."
    for words, command in listing.walk_commands():
        arguments = [p for p in command.params if p.param_type_name == "argument"]
        options = [p for p in command.params if p not in arguments and not p.hidden]
        yield f"{'#' * max(len(words.split()), 2)} {words}"
        if not hasattr(command, "commands"):
            required = [_spelling(option) for option in options if option.required]
            yield f"`{' '.join([words, *map(_placeholder, arguments), *required])}`"
        yield inspect.cleandoc(command.help or "")
        rows = [(f"`{_placeholder(p)}`", p.help, "") for p in arguments if p.help]
        rows += [(f"`{_spelling(p)}`", p.help or "", _default(p)) for p in options]
        if rows:
            yield _table(["argument or option", "meaning", "default"], rows)


def _placeholder(argument):
    name = (argument.metavar or argument.name.upper()).strip("[].")
    name += "..." * (argument.nargs == -1)
    return name if argument.required else f"[{name}]"


def _spelling(option):
    flags = ", ".join([*option.opts, *option.secondary_opts])
    return flags if option.is_flag else f"{flags} {option.metavar or option.name.upper()}"


def _default(option):
    if option.is_flag or option.default is None:
        return "repeatable" if option.multiple else ""
    return f"`{option.default}`"


def _table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    cells = ([" ".join(cell.split()).replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def api_page():
    yield "# API reference"
    yield NOTICE
    yield (
        "The public API is what a module's `__all__` names, and what those objects give. Later\n"
        "releases keep it working. [Commands and Python](commands.md#python) has an example."
    )
    names = listing.exported()
    given = [(path, cls) for path, cls in listing.classes_by_path(names) if path not in names]
    for module, paths in groupby(sorted(names, key=_module_first), lambda p: _module_first(p)[0]):
        yield f"## {module}"
        yield inspect.getdoc(sys.modules[module]).partition("\n")[0]
        for path in paths:
            yield from _entry(path.rpartition(".")[2], names[path])
        if module == "cilner":
            yield "## Objects that are given, not imported"
            yield "Their members are public. Their modules and class names may change."
            for path, cls in given:
                yield f"### {cls.__name__}"
                way = re.sub(r"\.__(iter|getitem)__\(\)", "[...]", path)
                yield f"From `{way.replace('cilner.Project', 'project')}`. {_doc(cls)}".strip()
                yield _members(cls)


def _module_first(path):
    module, _, name = path.rpartition(".")
    return module, name != "Project", name


def _entry(name, thing):
    yield f"### {name}"
    if listing.is_ours(thing):
        if inspect.isfunction(thing.__init__) and not hasattr(thing, "__dataclass_fields__"):
            yield f"`{_signature(name, thing.__init__).removesuffix(' -> None')}`"
        yield _doc(thing)
        yield _members(thing)
    elif inspect.isfunction(inspect.unwrap(thing)):
        yield f"`{_signature(name, inspect.unwrap(thing))}`"
        yield _doc(thing)
    elif (items := listing.describe(thing)) is not None:
        yield ", ".join(f"`{item}`" for item in items)
    elif isinstance(thing, str) and name != "__version__":
        yield f"`{thing!r}`"
    elif hasattr(thing, "__origin__"):
        yield f"`{re.sub(r'[a-z_.]+[.](?=[A-Z])', '', str(thing))}`"


def _doc(thing):
    # A dataclass with no docstring is given its signature as one.
    return ast.get_docstring(_node(inspect.unwrap(thing))) or ""


def _node(thing):
    return ast.parse(textwrap.dedent(inspect.getsource(thing))).body[0]


def _signature(name, function):
    node = _node(function)
    arguments = re.sub(r"^(self|cls)(, |$)", "", ast.unparse(node.args)).replace("=", " = ")
    returns = f" -> {ast.unparse(node.returns)}" if node.returns else ""
    return f"{name}({arguments}){returns}"


def _members(cls):
    fields = {}
    for statement, following in pairwise([*_node(cls).body, None]):
        if isinstance(statement, ast.AnnAssign):
            about = following.value.value if isinstance(following, ast.Expr) else ""
            fields[statement.target.id] = ast.unparse(statement), about
    lines = []
    # Names in camel case are Qt's.
    members = {name: m for name, m in listing.members(cls).items() if name.islower()}
    for name in dict.fromkeys([*(name for name in fields if name in members), *members]):
        function = listing.function_of(members[name])
        if listing.is_method(members[name]):
            shown, about = _signature(name, function), _doc(function)
        elif function:
            shown, about = f"{name}: {ast.unparse(_node(function).returns)}", _doc(function)
        else:
            kinds = [kind.__name__ for kind in listing.handed_out(members[name])]
            shown, about = fields.get(name, (": ".join([name, *kinds[:1]]), ""))
        lines.append(f"- `{shown}`" + (f"<br>{' '.join(about.split())}" if about else ""))
    return "\n".join(lines)


def pages():
    made = {"api.md": api_page(), "cli.md": cli_page()}
    return {DOCS / name: "\n\n".join(filter(None, parts)) + "\n" for name, parts in made.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8", newline="\n")
