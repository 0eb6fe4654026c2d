"""Calibration: whether things happen as often as they were said to."""
