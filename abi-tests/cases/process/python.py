"""Drives python.c: python3 python.py LIBRARY SCENARIO."""

import ctypes
import multiprocessing
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

LIBRARY = ctypes.CDLL(sys.argv[1])
LIBRARY.helped_fib.restype = ctypes.c_long
ARGUMENTS = [10, 15, 20] * 6
RESULTS = [55, 610, 6765] * 6


def fib(n):
    return LIBRARY.helped_fib(n)


def with_threads():
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(fib, ARGUMENTS)) == RESULTS
    seen = []
    callback = ctypes.CFUNCTYPE(None)(lambda: seen.append(threading.get_native_id()))
    LIBRARY.call_back(callback)
    assert len(seen) == 1 and seen[0] != threading.get_native_id()


def with_multiprocessing():
    for method in ["fork", "spawn"]:
        assert fib(10) == 55
        with multiprocessing.get_context(method).Pool(2) as pool:
            assert pool.map(fib, ARGUMENTS) == RESULTS


if __name__ == "__main__":
    {"threads": with_threads, "multiprocessing": with_multiprocessing}[sys.argv[2]]()
