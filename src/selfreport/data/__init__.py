"""Pinned downloads, and reading users' tables."""
