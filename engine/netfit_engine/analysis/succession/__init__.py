"""Whether a new model may take the place of the one that is served."""
