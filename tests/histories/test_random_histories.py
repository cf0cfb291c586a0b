"""Random histories, held after every step to a plain model of what should be stored.

For a long run, set HISTORIES to a larger number.
"""

import os

import pytest

from histories.history import History, draw_steps

SEEDS = range(int(os.environ.get("HISTORIES", "20")))
# Each of these found a fault in a long run.
TELLING_SEEDS = [150, 191, 219, 599, 1906]


@pytest.mark.parametrize("seed", sorted({*SEEDS, *TELLING_SEEDS}))
def test_no_history_loses_a_mark_or_miscounts_the_pending(tmp_path, seed):
    History(tmp_path).run(draw_steps(seed))
