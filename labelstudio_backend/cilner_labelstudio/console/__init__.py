"""What the commands ask and print."""

import sys


def can_ask(as_json: bool) -> bool:
    return sys.stdin.isatty() and not as_json
