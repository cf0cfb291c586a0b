"""`cilner bench app`: how quick the window is on a large project."""

from cilner_desktop.bench.run import run_benchmark

__all__ = ["run_benchmark"]
