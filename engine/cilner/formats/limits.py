"""Sizes past which input is refused. docs/formats.md states them."""

FILE_BYTES = 16 * 2**30
"""Any file, after decompression."""
LOADED_BYTES = 512 * 2**20
"""A file that cannot be streamed (DocBin, XLSX, DOCX, PDF), after decompression."""
RECORD_CHARACTERS = 50_000_000
"""A line, a JSON record or a text."""
NESTING = 100
"""Lists and objects within one another."""
LABEL_CHARACTERS = 200
