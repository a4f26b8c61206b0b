"""Turning trials into records."""
