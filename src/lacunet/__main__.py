"""Run the command line as `python -m lacunet`."""

from lacunet.cli.main import main

if __name__ == "__main__":
    main()
