"""Running the notebooks, replaying records and rendering the paper."""
