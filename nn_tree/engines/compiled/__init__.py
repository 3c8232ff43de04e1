"""The compiled engine: machine code generated from a network's traced definition.

`program` lowers each traced block to matrix multiplications and elementwise kernels. `kernels` generates the source of
those, with gradients from `derivatives`, and `kernel_cache` compiles it with Numba. `executor` runs a bucket.
"""
