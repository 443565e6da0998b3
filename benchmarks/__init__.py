"""Speed, memory and accuracy, measured beside peers. `make bench` rewrites their figures."""
