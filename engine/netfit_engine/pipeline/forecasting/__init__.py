"""Trains a forecast: its networks go through the pipeline, and a backtest mixes and scores them."""
