"""The routes that only a model that forecasts has."""
