"""Learning an RBF network's kernel, widths and smoothing."""
