"""The run directory: its files, checkpoints, integrity checks and migrations."""
