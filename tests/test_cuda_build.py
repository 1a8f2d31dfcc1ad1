"""Every kernel compiles for CUDA. That needs no GPU, and does not show that it runs."""

import importlib
import pkgutil

import pytest
import warp as wp

import stc_mpm_sim

MODULES = [importlib.import_module(found.name) for found in pkgutil.walk_packages(stc_mpm_sim.__path__, "stc_mpm_sim.")]


def kernels_of(module):
    return [k for k in vars(module).values() if isinstance(k, wp.Kernel) and k.module.name == module.__name__]


@pytest.mark.skipif(not wp.get_cuda_supported_archs(), reason="this build of Warp has no CUDA compiler")
@pytest.mark.parametrize("module", [m for m in MODULES if kernels_of(m)], ids=lambda module: module.__name__)
def test_module_compiles_for_cuda(module, tmp_path):
    (ptx,) = wp.compile_aot_module(module, arch=90, use_ptx=True, module_dir=tmp_path)
    assert all(kernel.key in ptx.read_text() for kernel in kernels_of(module))
