"""Cells as numbers, labels and times, whatever source they came from."""
