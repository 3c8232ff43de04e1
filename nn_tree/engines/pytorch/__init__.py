"""The PyTorch engine, for tree networks and for modules, on the CPU or a GPU."""
