"""Design of experiments: optimal designs, suggested runs and plans for the first runs."""
