"""Replays each fuzzer's seeds and past findings, and, as slow tests, runs libFuzzer from them.

To keep a finding, copy the file that libFuzzer names to findings/TARGET/, under a name that says what it is.
"""

import os
import re
from pathlib import Path

import pytest

from fuzz.seeds import TARGETS
from support import BUILD, run

FINDINGS = Path(__file__).parent / "findings"
SECONDS = int(os.environ.get("SPARSED_FUZZ_SECONDS", 600))  # 0 for a short run that is the same every time
SHORT_RUNS = {"request": 1000, "snapshot": 1000, "compressed": 2000, "npz": 2000}


def write_seeds(target, folder):
    folder.mkdir(parents=True, exist_ok=True)
    seeds = {folder / f"seed-{number}": seed for number, seed in enumerate(TARGETS[target][1]())}
    for path, seed in seeds.items():
        path.write_bytes(seed)
    return list(seeds)


def variables(target, tmp_path):
    """A reply says how large a matrix is before it brings the entries, so there a large allocation just fails."""
    return {
        "ASAN_OPTIONS": "allocator_may_return_null=1:max_allocation_size_mb=32" if target == "reply" else "",
        "SPARSED_FUZZ_STATE": str(tmp_path / "state"),
        "SPARSED_LU_HELPER": str(BUILD / "bin/sparsed-lu"),
        "SPARSED_METIS_HELPER": str(BUILD / "bin/sparsed-metis"),
        "SPARSED_POOL": "off",
    }


@pytest.mark.parametrize("target", TARGETS)
def test_seeds_and_findings(target, tmp_path):
    program = BUILD / "tests" / TARGETS[target][0]
    seeds = write_seeds(target, tmp_path / "seeds")
    done = run([program, *seeds], env={**variables(target, tmp_path), "SPARSED_FUZZ_SEEDS": "1"})
    assert done.stdout == f"{len(seeds)} inputs\n"
    run([program, *sorted(FINDINGS.glob(f"{target}/*"))], env=variables(target, tmp_path))


@pytest.mark.slow
@pytest.mark.timeout(SECONDS + 600)
@pytest.mark.parametrize("target", TARGETS)
def test_libfuzzer(target, tmp_path):
    """A long run goes on from the corpus that the last one left in the build folder."""
    corpus = BUILD / "fuzz/corpus" / target if SECONDS else tmp_path / "corpus"
    write_seeds(target, corpus)
    length = f"-max_total_time={SECONDS}" if SECONDS else f"-runs={SHORT_RUNS.get(target, 10000)}"
    flags = [length, f"-seed={int(not SECONDS)}", "-max_len=8192", "-timeout=120", "-print_final_stats=1"]
    flags.append(f"-malloc_limit_mb={1 << 30 if target == 'reply' else 512}")
    done = run(
        [BUILD / "fuzz/tests" / TARGETS[target][0], *flags, f"-artifact_prefix={BUILD}/fuzz/{target}-", corpus],
        env=variables(target, tmp_path),
        timeout=SECONDS + 500,
        status=None,
    )
    assert done.returncode == 0, re.sub(r"(?m)^(#\d+\s|\s*NEW_FUNC|==\d+==WARNING).*\n", "", done.stderr)[:8000]
    print(target, *re.findall(r"^#\d+\s+DONE.*|^Done \d+ runs.*", done.stderr, re.MULTILINE))
