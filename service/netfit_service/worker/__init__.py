"""Runs the jobs in the queue."""
