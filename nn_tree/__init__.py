"""Networks that mirror an equation's tree, with training and evaluation. The public names are in `__init__.pyi`."""

from importlib.util import find_spec as _find_spec

import lazy_loader

__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)

# Without MXNet, asking for one of these says how to get it. They go unlisted, so that `import *` and `help` work.
_NEED_MXNET = {
    *("mx", "BucketEqIteratorInpOut", "TreeBucketingModule", "bucketIndex", "sym_gen"),
    *("Accuracy", "LogisticLoss", "SquaredError", "precision", "recall"),
}
if _find_spec("mxnet") is None:
    __all__ = [name for name in __all__ if name not in _NEED_MXNET]


def __dir__() -> list[str]:
    return list(__all__)
