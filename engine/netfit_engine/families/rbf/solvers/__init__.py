"""The ways to find an RBF network's weights once its centres are placed."""
