"""Conversions between a verbatim text and other views of it. None of them needs torch."""
