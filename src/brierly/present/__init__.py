"""Words, tables, charts and reports. Nothing here computes a statistic."""
