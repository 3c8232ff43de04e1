"""The experiments: the runs that they need, their parallel execution, and their tables and plots."""
