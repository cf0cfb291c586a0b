"""What a release offered is still offered. Additions pass. Never edit a release's list."""

import json
from inspect import Parameter, signature
from pathlib import Path

import pytest

from cilner import CilnerError, Project
from surface import listing

RELEASED = [
    json.loads(line)
    for path in sorted(Path(__file__).parent.glob("*.jsonl"))
    for line in path.read_text("utf-8").splitlines()
]
BY_POSITION = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD, Parameter.VAR_POSITIONAL)


def takes_every_call(released, today):
    old, new = (signature(eval(f"lambda {text[1:-1]}: 0")).parameters for text in (released, today))
    # Parameters that were given by position keep their places. The name of `*args` is free.
    old_places, new_places = (
        ["*" if p.kind is p.VAR_POSITIONAL else p.name for p in own if p.kind in BY_POSITION]
        for own in (old.values(), new.values())
    )
    variadic = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)

    def named(own):
        return {p.name for p in own.values() if p.kind not in (*variadic, p.POSITIONAL_ONLY)}

    def required(own):
        return {p.name for p in own.values() if p.default is p.empty and p.kind not in variadic}

    def open_ends(own):
        return {p.kind for p in own.values() if p.kind in variadic}

    return (
        new_places[: len(old_places)] == old_places
        and named(old) <= named(new)
        and required(new) <= required(old)
        and open_ends(old) <= open_ends(new)
    )


def still_serves(released, today):
    if isinstance(released, str):
        return isinstance(today, str) and takes_every_call(released, today)
    if isinstance(released, list):
        return isinstance(today, list) and set(released) <= set(today)
    return True


def reachable(paths):
    names, found = listing.exported(), {}
    for path in paths:
        try:
            found[path] = listing.look_up(path, names)
        except (KeyError, ValueError):
            continue
    return found


@pytest.mark.parametrize("section", listing.SECTIONS)
def test_nothing_released_is_gone_or_takes_less(section):
    released = [(name, shape) for title, name, shape in RELEASED if title == section]
    today = reachable(dict(released)) if section == "python_api" else listing.SECTIONS[section]()
    broken = [
        f"{name}: was {shape}, is {today[name]}" if name in today else f"{name} is gone"
        for name, shape in released
        if name not in today or not still_serves(shape, today[name])
    ]
    assert released
    assert not broken, "\n".join(broken)


def test_every_released_method_takes_its_memories_parts_and_settings(tmp_path):
    """In an empty project, a request that is understood fails only for want of marks."""
    (tmp_path / "config.json").write_text("{}")
    with Project.create(tmp_path / "project", encoder=str(tmp_path)) as project:

        def refusal(**options):
            with pytest.raises(CilnerError) as raised:
                project.update(**options)
            return str(raised.value)

        for_want_of_marks = refusal()
        assert refusal(method="magic") != for_want_of_marks != refusal(without=["magic"])
        methods = [(name, takes) for title, name, takes in RELEASED if title == "methods"]
        for method, takes in methods:
            requests = [{"without": takes["without"]}, *({"memory": m} for m in takes["memory"])]
            requests += [{"settings": {name: value}} for name, value in takes["settings"]]
            for request in requests:
                assert refusal(method=method, **request) == for_want_of_marks, (method, request)


@pytest.mark.parametrize(
    ("today", "passes"),
    [
        ("(a, b=..., *, c=...)", True),
        ("(a, b=..., d=..., *, e=..., c=...)", True),
        ("(a=..., b=..., c=...)", True),
        ("(a, b=...)", False),
        ("(a, b, *, c=...)", False),
        ("(a, *, b=..., c=...)", False),
        ("(a, d=..., b=..., *, c=...)", False),
        ("(a, b=..., *, c=..., d)", False),
        ("(a, /, b=..., *, c=...)", False),
        ("(x, b=..., *, c=...)", False),
        (None, False),
    ],
)
def test_a_signature_may_only_grow(today, passes):
    assert still_serves("(a, b=..., *, c=...)", today) == passes


def test_a_member_of_what_a_project_hands_out_is_missed(monkeypatch, request):
    paths = ["cilner.Project.editor.record", "cilner.Project.editor.undo"]
    (editor,) = listing.handed_out(listing.members(listing.exported()["cilner.Project"])["editor"])
    monkeypatch.delattr(editor, "undo")
    listing.members.cache_clear()
    request.addfinalizer(listing.members.cache_clear)
    assert list(reachable(paths)) == paths[:1]
