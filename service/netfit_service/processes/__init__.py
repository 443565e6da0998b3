"""Child processes: how they start (forks.py), run tasks (tasks.py) and stay up (supervisor.py)."""
