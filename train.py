"""Train from a clone: `python train.py dataset=texas loss=full`. The same as `gnnsna ...`."""

from gnnsna.cli.main import main

if __name__ == "__main__":
    main()
