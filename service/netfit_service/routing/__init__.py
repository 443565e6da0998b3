"""What routes are built from: dependencies, bodies, validation, pages and offloading."""
