"""Prints the seconds that importing sepset takes, and then those of each call that it is sent.

A call is a line of JSON with the arguments of `sepset.run`, or of `sepset.sweep` if it has `runs`.
"""

import importlib
import json
import sys
import time


def main() -> None:
    began = time.perf_counter()
    try:
        import sepset

        # The package would otherwise load its compiled module during the first call.
        importlib.import_module("sepset._native")
    except ImportError as error:
        sys.exit(f"python3: {error}")
    print(time.perf_counter() - began, flush=True)

    for line in sys.stdin:
        arguments = json.loads(line)
        began = time.perf_counter()
        if "runs" in arguments:
            sepset.sweep(**arguments)
        elif (status := sepset.run(**arguments).status) not in ("optimal", "bounded", "finished"):
            sys.exit(f"the run is {status}")
        print(time.perf_counter() - began, flush=True)


if __name__ == "__main__":
    main()
