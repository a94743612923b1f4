"""The tables and plots that describe a data set."""
