from functools import partial

from sessiongraph.cli import main
from sessiongraph.cli.process import run_to_exit


def run() -> None:
    run_to_exit(partial(main, prog_name="sessiongraph"))


if __name__ == "__main__":
    run()
