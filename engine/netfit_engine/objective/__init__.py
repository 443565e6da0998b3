"""The cost that joins a network to an optimizer: losses, regularizers and the evidence."""
