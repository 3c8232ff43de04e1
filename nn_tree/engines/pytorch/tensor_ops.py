"""Importing this module registers the operations of `nn_tree.graph.ops` for PyTorch tensors."""

import torch

from ...graph import ops

for _name, _operation in ops.ELEMENTWISE.items():
    _operation.register(torch.Tensor, getattr(torch, _name))
ops.row_sum.register(torch.Tensor, lambda x: x.sum(1, keepdim=True))
ops.spread.register(torch.Tensor, lambda column, like: column.expand_as(like))
