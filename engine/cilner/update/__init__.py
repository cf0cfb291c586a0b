"""From pending marks to a candidate: what to read, the plan, and the warm start."""
