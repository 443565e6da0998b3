"""An RBF network with a centre on each row, fitted as a Gaussian process."""
