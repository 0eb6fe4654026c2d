"""The release number, read by the build and recorded in every result."""

__version__ = "0.2.0"
