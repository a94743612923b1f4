"""`python run.py …` is `shortlist …`."""

from shortlist.cli import main

if __name__ == "__main__":
    main()
