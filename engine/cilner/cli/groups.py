"""Command groups whose first argument is the project."""

from typing import Any

from typer.core import TyperGroup


class ProjectFirst(TyperGroup):
    """Lets the project come before the sub-command or after it, and makes `list` the default."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if len(args) > 1 and args[1] in self.commands and args[0] not in self.commands:
            args = [args[1], args[0], *args[2:]]
        elif args and args[0] not in (*self.commands, *ctx.help_option_names):
            args = ["list", *args]
        return super().parse_args(ctx, args)
