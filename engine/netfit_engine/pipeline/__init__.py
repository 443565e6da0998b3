"""Trains a model: runs trials, mixes their networks and scores the result."""
