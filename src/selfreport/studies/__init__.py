"""One package a study. None imports another."""
