"""Runs the kernels that TestExport wrote on a GPU, and prints the checksum of each one's results. See README.md."""

import lzma
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cupy  # type: ignore[import-not-found]

HEADER = ".version 8.8\n.target sm_90\n.address_size 64\n"
KERNELS_PER_FILE = 100

folder = Path(sys.argv[1])
rows = [line.split("\t") for line in (folder / "index").read_text().splitlines()]


def assemble(first: int) -> str:
    source, binary = folder / f"{first}.ptx", folder / f"{first}.cubin"
    source.write_text(
        HEADER + "\n".join(row[2] for row in rows[first : first + KERNELS_PER_FILE])
    )
    subprocess.run(["ptxas", "-arch=sm_90", source, "-o", binary], check=True)
    return str(binary)


with ThreadPoolExecutor() as pool:
    modules = [
        cupy.RawModule(path=path)
        for path in pool.map(assemble, range(0, len(rows), KERNELS_PER_FILE))
    ]

with lzma.open(folder / "results.xz", "wb", preset=1) as saved:
    for number, (name, operand_set, _) in enumerate(rows):
        operands = cupy.fromfile(folder / operand_set, dtype="uint64")
        threads = len(operands) // 4
        out = cupy.zeros(2 * threads, dtype="uint64")
        modules[number // KERNELS_PER_FILE].get_function(f"k{number}")(
            (threads // 256,), (256,), (operands, out)
        )
        results = out.get().tobytes()
        saved.write(results)
        print(f"{name} {zlib.crc32(results):08x}")
