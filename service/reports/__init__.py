"""A fit as people read it: tables and plots, as a page or as text."""
