"""Starts the command line."""

import gc


def run() -> None:
    # A job makes many objects and little garbage. `in_session` collects that between jobs.
    gc.set_threshold(5_000_000)
    from patchq.cli.main import main

    try:
        main()
    finally:
        gc.freeze()  # spares the collection at exit


if __name__ == "__main__":
    run()
