"""The application that joins all routes, with its access control, errors and metrics."""
