"""Discrimination: how well forecasts tell events from non-events."""
