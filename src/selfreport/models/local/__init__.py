"""Open weights, on this machine or on NDIF."""
