"""A model that forecasts series from the recent past, which it holds."""
