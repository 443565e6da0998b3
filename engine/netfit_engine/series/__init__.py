"""Series in time: their steps, their values as a panel, and what is known of them at an origin."""
