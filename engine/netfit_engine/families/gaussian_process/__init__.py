"""Gaussian processes, also called kriging: RBF networks fitted by their marginal likelihood."""
