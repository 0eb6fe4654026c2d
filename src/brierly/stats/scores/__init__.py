"""Scoring rules, and the baselines and weights that go with them."""
