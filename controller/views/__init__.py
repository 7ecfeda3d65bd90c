"""What people and their tools see of a site: live state, metrics, the dashboard, the report and CSV."""
