"""Which inputs are best, and which runs to make first and next."""
