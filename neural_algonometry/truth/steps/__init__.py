"""Derivations that a student can follow: named rewrite rules, applied until both sides are the same."""
