"""Column roles and values, checked once, as immutable forecasts."""
