"""`cilner bench speed`."""
