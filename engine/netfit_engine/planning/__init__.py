"""Completes and checks a job's spec before any network trains."""
