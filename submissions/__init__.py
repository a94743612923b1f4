"""Write, read, check and upload Kaggle files."""
