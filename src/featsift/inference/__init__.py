"""Column roles: target, task, identifier, group, time, predefined split and leakage."""
