"""The history of versions, and which one is accepted."""
