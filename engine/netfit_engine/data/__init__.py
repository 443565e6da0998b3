"""Tables, and the way from their columns to a network's inputs and targets."""
