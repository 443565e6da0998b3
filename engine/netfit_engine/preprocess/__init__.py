"""Turns the columns of a table into the inputs and targets of a network."""
