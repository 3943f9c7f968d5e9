"""The lines by which the benchmarks in Python give their figures to run.py, which asks for them."""

import os


def print_figure(measure: str, workload: str, value: float, remark: str = "") -> None:
    if os.environ.get("SPARSED_BENCH_FIGURES"):
        print("figure", measure, workload, value, remark, sep="\t", flush=True)
