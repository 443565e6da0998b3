"""Design of experiments: finding the best inputs, and choosing the first and the next runs."""
