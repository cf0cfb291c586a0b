"""The history of versions, and which one is accepted."""

from cilner.versions.history import Version as Version
