"""Linear and logistic regression, as networks with no hidden layer."""
