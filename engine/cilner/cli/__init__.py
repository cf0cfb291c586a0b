"""The command line. Commands import what they need when they run, so that --help is quick."""

from cilner.cli.app import build_app, main

__all__ = ["build_app", "main"]
