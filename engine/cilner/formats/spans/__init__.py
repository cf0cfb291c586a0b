"""Finds the annotation in records of any layout, by what the values are.

`items` flattens a value into fields. `fields` says which field is the label and which the quoted
words, and `offsets` which numbers fit the text. `survey` does this for every key of a file, and
speaks up about whatever looks like annotation and cannot be read.
"""
