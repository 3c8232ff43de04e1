"""The feasibility solver: whether some real point meets a set of conditions."""
