"""`cilner rules`, and its sub-commands."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option, Typer, confirm

import cilner
from cilner.cli import options
from cilner.cli.groups import ProjectFirst
from cilner.cli.options import AsJson, ProjectPath
from cilner.cli.output import progress_bar, say, show, show_json, show_table
from cilner.errors import Cancelled, InputError
from cilner.text.plural import plural

if TYPE_CHECKING:
    from cilner.mentions import RulePreview
    from cilner.rules import Rule

EXAMPLES_SHOWN = 5
RULES_SHOWN = 1000

app = Typer(
    cls=ProjectFirst,
    help="List the phrases that are always or never of a type, or change them.",
    no_args_is_help=True,
    subcommand_metavar="PROJECT [COMMAND [ARGS]...]",
)

Label = Annotated[str, Argument(metavar="TYPE", help="The type's name.")]
Phrase = Annotated[str, Argument(metavar="PHRASE", help="Whole words. Put several in quotes.")]
MatchCase = Annotated[bool, Option("--match-case", help="Match only this capitalisation.")]
DryRun = Annotated[bool, Option("--dry-run", help="Show what would change, and save nothing.")]
Yes = Annotated[bool, Option("--yes", "-y", help="In a terminal, save without asking.")]


@app.command("list")
def list_rules(
    project: ProjectPath,
    label: Annotated[str | None, Option("--type", metavar="TYPE", help="Only this type's.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the rules."""
    with cilner.Project(project) as opened:
        rules = list(opened.rules) if label is None else opened.rules.find(label)
    if as_json:
        show_json([asdict(rule) for rule in rules])
    elif not rules:
        show("No rules. Add one with `cilner rules PROJECT always|never TYPE PHRASE`.")
    else:
        show_table(
            ("rule", "type", "phrase", "case"),
            (
                (rule.action, rule.label, rule.phrase, "matched" if rule.match_case else "any")
                for rule in rules[-RULES_SHOWN:]
            ),
        )
        if len(rules) > RULES_SHOWN:
            say(f"These are the newest {RULES_SHOWN:,} of {len(rules):,}. --json lists them all.")


@app.command("never", help="Add a rule that a phrase is never of a type.")
@app.command("always", help="Add a rule that a phrase is always of a type.")
def add(
    context: Context,
    project: ProjectPath,
    label: Label,
    phrase: Phrase,
    match_case: MatchCase = False,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    from cilner.rules import Rule

    rule = Rule("always" if context.info_name == "always" else "never", label, phrase, match_case)
    _preview_and_save(project, [rule], dry_run, yes, as_json)


@app.command("import")
def import_rules(
    project: ProjectPath,
    file: Annotated[Path, Argument(help="One term a line, a table of terms, or spaCy patterns.")],
    label: Annotated[
        str | None, Option("--type", metavar="TYPE", help="Their type, in place of the file's.")
    ] = None,
    never: Annotated[bool, Option("--never", help="They are never of that type.")] = False,
    match_case: MatchCase = False,
    encoding: options.Encoding = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Add a rule for each term in a file."""
    from cilner.mentions import read_rules

    rules = read_rules(
        file,
        label,
        action="never" if never else "always",
        match_case=match_case,
        encoding=encoding,
        on_note=lambda note: say(str(note)),
    )
    _preview_and_save(project, rules, dry_run, yes, as_json)


@app.command()
def remove(
    project: ProjectPath,
    label: Label,
    phrase: Annotated[str | None, Argument(metavar="[PHRASE]", help="The rule's phrase.")] = None,
    everything: Annotated[bool, Option("--all", help="Remove all the type's rules.")] = False,
) -> None:
    """Remove a type's rules for one phrase, or all of them."""
    if everything == (phrase is not None):
        raise InputError("Give the rule's phrase or --all, but not both.")
    with cilner.Project(project) as opened:
        if not (found := opened.rules.find(label, phrase)):
            wanted = "" if everything else f" for '{phrase}'"
            raise InputError(f"{label} has no rule{wanted}. `cilner rules PROJECT` lists them.")
        show(f"Removed {plural(opened.rules.remove(*found), 'rule')}.")


def _preview_and_save(
    project: Path, rules: list["Rule"], dry_run: bool, yes: bool, as_json: bool
) -> None:
    from cilner.mentions import preview_rules

    with cilner.Project(project) as opened:
        with progress_bar() as on_progress:
            preview = preview_rules(opened, rules, on_progress)
        if not as_json:
            _show_preview(preview)
        asks = sys.stdin.isatty() and not (dry_run or yes or as_json)
        if asks and not confirm(f"Save {plural(len(rules), 'rule')}?", default=True, err=True):
            raise Cancelled
        saved = 0 if dry_run else opened.rules.add(*rules)
    if as_json:
        show_json({"saved": saved, **preview.to_json()})
    elif dry_run:
        show("Nothing was saved.")
    else:
        known = f" The project had {len(rules) - saved:,} already." * (saved < len(rules))
        show(f"Saved {plural(saved, 'rule')}.{known}")


def _show_preview(preview: "RulePreview") -> None:
    show(preview.describe())
    for effect in ("contradicted", "removed", "added"):
        for e in [e for e in preview.examples if e.effect == effect][:EXAMPLES_SHOWN]:
            context = " ".join(f"{e.before[-30:]}[{e.text}]{e.after[:30]}".split())
            show(f"  {effect} {e.label}: {context}" + f" ({e.note})" * bool(e.note))
