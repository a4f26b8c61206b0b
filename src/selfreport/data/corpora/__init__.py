"""Counting phrases in corpora. Nothing here imports pandas, so that a scan and its workers start at once."""
