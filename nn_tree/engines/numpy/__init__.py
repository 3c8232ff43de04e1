"""The NumPy engine, which predicts without compiling."""
