"""`cilner bench compare`: ways of adding types, side by side.

A task sequence is a corpus cut into steps in one task order, with its test text. A row is a method
with its settings. A run trains one row on one sequence with one seed, in a process of its own.
"""
