"""Planning and fitting multilayer perceptrons."""
