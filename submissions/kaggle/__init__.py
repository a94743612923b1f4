"""Downloads from Kaggle and uploads to it, through its official client."""
