"""Starts ranks on this machine alone, however few its cores."""

from collections.abc import Sequence

SHARED_MEMORY = ("--mca", "btl", "self,vader")
LOOPBACK = ("--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", "lo")


def mpirun(ranks: int, *options: str, network: Sequence[str] = SHARED_MEMORY) -> list[str]:
    local = ("--mca", "oob_tcp_if_include", "lo", "--mca", "pml", "ob1", *network)
    return ["mpirun", "--allow-run-as-root", "--oversubscribe", *local, "-n", str(ranks), *options]
