"""The exact prover: a normal form on FLINT, with a case split on each sign that it depends on."""
