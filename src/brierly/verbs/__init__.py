"""The verbs: the only place where reading, statistics and results meet."""
