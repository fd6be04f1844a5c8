"""Offline fits as jobs: submitting them, running them, and reading what they made."""
