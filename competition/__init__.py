"""From a folder of files to histories and labels: reading, dating, windows and the metric."""
