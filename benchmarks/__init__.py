"""Speed and peak memory of every feature. Run `python -m benchmarks --help`."""
