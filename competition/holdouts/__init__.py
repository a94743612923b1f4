"""What a competition hid, and so how to cut folds like its test from what is known."""
