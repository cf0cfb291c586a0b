"""Jobs for test_background.py, in a module that a child process can import quickly."""

import os
import time
from itertools import count

from cilner import InputError
from cilner.messages import Message, Remedy

ADVICE = Message("No marks. ", Remedy("Import some", "import"), ".")


class OddError(InputError):
    def __init__(self, first, second):
        super().__init__(ADVICE)


def count_up(send):
    for number in count():
        send(number)


def refuse(send):
    raise OddError(1, 2)


def crash(send):
    os._exit(3)


def hang(path, send):
    """Never reports again, and leaves a file when it is unwound."""
    try:
        send("started")
        time.sleep(600)
    finally:
        path.touch()
