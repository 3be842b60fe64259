"""Starts the command line."""

import gc


def run() -> None:
    # Start-up makes many objects and no garbage, so collecting at the usual rate only slows it.
    gc.set_threshold(200_000)
    from patchq.cli.main import main

    try:
        main()
    finally:
        gc.freeze()  # spares the collection at exit


if __name__ == "__main__":
    run()
