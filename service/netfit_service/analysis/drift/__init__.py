"""Whether a dataset, or what a model has been asked lately, is unlike its training rows."""
