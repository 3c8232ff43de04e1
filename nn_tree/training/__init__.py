"""Training: from `Settings` to a finished run directory."""
