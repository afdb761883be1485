"""The package's descriptor and stubs are those of the protocol."""

import subprocess

from conftest import ROOT


def test_the_generated_files_have_not_drifted(sandbox):
    subprocess.run(
        [ROOT / "python/generate.sh", sandbox.folder], env=sandbox.environment, check=True
    )
    for name in "external.binpb", "external_pb2.pyi":
        fresh = (sandbox.folder / "sepset/v1" / name).read_bytes()
        kept = (ROOT / "python/src/sepset/v1" / name).read_bytes()
        assert kept == fresh, "run python/generate.sh"
