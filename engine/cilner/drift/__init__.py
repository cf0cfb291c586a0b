"""What an update did to the old types, and how well a version scores."""

from cilner.drift.changes import OUTCOMES as OUTCOMES
from cilner.drift.estimates import FEWEST_MARKS as FEWEST_MARKS
from cilner.drift.report import (
    Change as Change,
    DriftReport as DriftReport,
    NewType as NewType,
    TypeDrift as TypeDrift,
)
from cilner.drift.sample import SCORE_FLOOR as SCORE_FLOOR, Observation as Observation
from cilner.drift.scoring import Counts as Counts, count_matches as count_matches
from cilner.drift.verdict import judge as judge
from cilner.drift.wording import (
    NOT_MEASURED as NOT_MEASURED,
    OUTCOME_NAMES as OUTCOME_NAMES,
    change_cells as change_cells,
    estimate_cells as estimate_cells,
    f1_within as f1_within,
    fate as fate,
    in_context as in_context,
    new_type_cells as new_type_cells,
    points as points,
    score_cells as score_cells,
    without_rules as without_rules,
)
