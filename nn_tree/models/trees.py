"""The paper's six tree models (two cells, three objectives), and the Tree-SMU."""

from .cells import TreeLSTMCell, TreeNNCell, TreeSMUCell
from .network import TreeNetwork


class nnTree(TreeNetwork):
    """TreeNN: symbolic equations, logistic loss."""

    cell = TreeNNCell()
    in_the_paper = True


class lstmTree(TreeNetwork):
    """TreeLSTM: symbolic equations, logistic loss."""

    cell = TreeLSTMCell()
    in_the_paper = True


class nnTreeInpOut(nnTree):
    """TreeNN + data: also verifies numeric equations."""

    reads_numbers = True
    in_the_paper = True


class lstmTreeInpOut(lstmTree):
    """TreeLSTM + data: also verifies numeric equations."""

    reads_numbers = True
    in_the_paper = True


class nnTreeInpOutMSE(nnTreeInpOut):
    """TreeNN that predicts the value of a numeric expression, by squared error."""

    decodes = True
    in_the_paper = True


class lstmTreeInpOutMSE(lstmTreeInpOut):
    """TreeLSTM that predicts the value of a numeric expression, by squared error. The notebook's model."""

    decodes = True
    in_the_paper = True


class smuTree(TreeNetwork):
    """Tree-SMU: symbolic equations, logistic loss."""

    cell = TreeSMUCell()
