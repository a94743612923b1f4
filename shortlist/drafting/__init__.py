"""Drafting a competition file from what a folder holds, with the reason for each guess."""
