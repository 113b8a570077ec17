"""Numeric evaluation and global maximisation of a log-density in one unknown."""
