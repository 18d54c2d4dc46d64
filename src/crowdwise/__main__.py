"""The `crowdwise` process."""

import atexit
import gc


def run() -> None:
    # Left alone, the collector spends a quarter of a short command searching the libraries'
    # objects for cycles, as they load and again at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    from crowdwise.cli.app import main

    main()


if __name__ == "__main__":
    run()
