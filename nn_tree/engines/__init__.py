"""The runtimes for models: MXNet, which is the reference; compiled kernels; and NumPy, for inference only."""
