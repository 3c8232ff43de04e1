"""Verification and completion by a trained model, with the oracle's verdict. `verifier` is the entry point."""
