"""The release. It has a file of its own so that inner layers can read it."""

__version__ = "0.4.0"
