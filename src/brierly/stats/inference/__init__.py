"""Inference: from sums to intervals and tests, for independent and dependent rows."""
