"""`cilner bench compare`: ways of adding types, side by side.

A *course* is a corpus cut into steps in one task order, with its test text. A *row* is a way of
learning. A *run* takes one row through one course with one seed, in a process of its own.
"""
