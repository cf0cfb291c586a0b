import json
import pickle
from copy import deepcopy

import pytest

from cilner.errors import DeviceMemoryError, InputError
from cilner.messages import Flag, Message, Remedy


@pytest.mark.parametrize(
    ("remedy", "typed"),
    [
        (Remedy("do it", "update", {"relearn": ["A", "B"]}), "do it with --relearn A,B"),
        (Remedy("do it", "import", {"checked_for": True}), "do it with --checked-for"),
        (Remedy("do it", "export", {"fast": False}), "do it without --fast"),
        (Remedy("do it", "rollback"), "do it with `cilner rollback`"),
        (Remedy("do it", "annotate", {"types": ["A"]}), "do it in the editor"),
        (
            Remedy("do it", "types edit", {"parent": "B"}, ["A a"]),
            "do it with `cilner types PROJECT edit 'A a' --parent B`",
        ),
    ],
)
def test_a_remedy_is_a_flag_only_on_the_command_line(remedy, typed):
    message = Message(Flag("from", "x"), ": bad. You can ", remedy, ".")
    assert message == f"--from x: bad. You can {typed}."
    assert (message.plain, message.remedies) == ("x: bad. You can do it.", [remedy])


def test_remedies_survive_joining_copying_and_a_trip_to_another_process():
    remedy = Remedy("learn it afresh", "update", {"relearn": ["DRUG"]})
    message = Message.joined(["One.", Message("Two: ", remedy), Message(remedy)])
    assert json.loads(json.dumps(message)) == str(InputError(message)) == message
    for copy in (
        deepcopy(message),
        pickle.loads(pickle.dumps(InputError(message))).message,
        Message.from_json(json.loads(json.dumps(message.to_json()))),
    ):
        assert (copy, copy.plain, copy.remedies) == (message, message.plain, [remedy])


def test_every_error_has_a_message():
    assert InputError("Bad.").message.plain == "Bad."
    assert "--device cpu" in str(DeviceMemoryError())
    assert "--" not in DeviceMemoryError().message.plain
