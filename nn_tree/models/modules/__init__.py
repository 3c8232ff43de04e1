"""Models that are PyTorch modules. Importing this package does not import PyTorch."""
