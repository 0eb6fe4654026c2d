"""Frozen records of what each verb found."""
