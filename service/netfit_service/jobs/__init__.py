"""Training jobs: their submission, their queue and their records."""
