"""Score, compare, audit and monitor probability forecasts."""
