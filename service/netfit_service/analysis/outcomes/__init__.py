"""What came of logged predictions: outcomes, live performance, and the dataset of both."""
