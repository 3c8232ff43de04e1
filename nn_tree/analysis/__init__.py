"""Metrics, comparisons and model inspection."""
