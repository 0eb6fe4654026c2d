"""Comparison: paired differences between forecasters on the same events."""
