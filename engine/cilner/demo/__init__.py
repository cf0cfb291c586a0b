"""The whole job, on a small model-labelled sample that comes with cilner."""

from cilner.demo.job import DemoResult, run_demo
from cilner.demo.sample import (
    FIRST as FIRST,
    SECOND as SECOND,
    TEST as TEST,
    create_sample,
    sample_folder,
)

__all__ = ["DemoResult", "create_sample", "run_demo", "sample_folder"]
