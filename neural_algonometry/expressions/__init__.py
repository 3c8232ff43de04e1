"""Equation trees, operators, function sets, measurement tables, statements, canonical keys and the printer."""
