"""What each model has been asked lately, kept as histograms."""
