"""Taking series from Prometheus: by remote write, and by polling queries."""
