"""Deciding whether an equation is true: the oracle, the evidence for its verdicts, and a SymPy client."""
