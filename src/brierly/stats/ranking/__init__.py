"""Rank forecasters who answered different questions, at different times."""

from brierly.stats.ranking.table import Ranked, Ranking, Unranked, rank_forecasters

__all__ = ["Ranked", "Ranking", "Unranked", "rank_forecasters"]
