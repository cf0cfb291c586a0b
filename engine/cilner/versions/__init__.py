"""Immutable versions, the update that makes one, and the pointer to the accepted one."""
