"""From a table to a scored model: plan, split, fit and calibrate."""
