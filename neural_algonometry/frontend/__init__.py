"""Batch input and output for the commands, tree plots, and Google Sheets."""
