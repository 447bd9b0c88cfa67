"""Target types, which hold all behavior that differs between prediction tasks."""
