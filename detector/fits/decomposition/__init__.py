"""A daily series as a sum of parts: trend, seasons, weekdays and special days."""
