"""Columns as people name them, and their values, checked."""
