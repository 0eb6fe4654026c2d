"""Tallies: outcomes added up by probability, exactly or on a grid."""
