"""Cover's analysis: whether a hyperplane splits two classes once their inputs are mapped."""
