"""Datasets: downloads, splits, the vocabulary, token encoding, regression samples, learning curves and audits."""
