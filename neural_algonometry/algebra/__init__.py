"""Exact algebra, and solving an equation for its blank."""
