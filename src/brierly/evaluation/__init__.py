"""The one path from rows to results, which every verb takes."""
