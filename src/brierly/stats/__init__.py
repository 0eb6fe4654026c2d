"""Statistics: arrays in, records out. Nothing here sees a file or a dataframe."""
