"""Generators of labelled equations: the paper's method, the hard method, and the search for identities."""
