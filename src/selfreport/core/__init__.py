"""Trials, records, claims, profiles and statistics: what every study shares."""
