"""The work behind `init`, `check`, `explain` and `advise`."""
