"""The worker's own process: it takes work from the queue and stores the results."""
