"""The two papers' experiments, repeated on the reference plants with no supervisor."""
