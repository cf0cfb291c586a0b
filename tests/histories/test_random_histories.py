"""Random histories, held after every step to a plain model of what should be stored.

For a long run, set HISTORIES to a larger number.
"""

import os

import pytest

from histories.history import History, draw_steps


@pytest.mark.parametrize("seed", range(int(os.environ.get("HISTORIES", "20"))))
def test_no_history_loses_a_mark_or_miscounts_the_pending(tmp_path, seed):
    History(tmp_path).run(draw_steps(seed))
