"""The entry point of `python -m featsift`."""

from featsift.cli.main import main

if __name__ == "__main__":
    main(prog_name="featsift")
