"""Radial-basis-function networks."""
