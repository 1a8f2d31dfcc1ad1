"""A policy as an ONNX file."""

import json
import logging
import warnings
from pathlib import Path

import torch

from stc_mpm_sim.core.extras import require_extra
from stc_mpm_sim.core.files import write_whole
from stc_mpm_sim.learning.policy import Policy


def export_onnx(policy: Policy, path: Path) -> None:
    """From `observation`, (batch, n) and raw, to `action`. The metadata gives the terms of both, in order."""
    require_extra("train", "exporting a policy", "onnx", "onnxscript")
    architecture = policy.networks.architecture
    example = torch.zeros(2, sum(architecture.observations.values()))  # a batch of one would fix the size
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists every optional package that is absent
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            policy.networks.eval(),
            (example,),
            input_names=["observation"],
            output_names=["action"],
            dynamic_shapes=({0: torch.export.Dim("batch")},),
            dynamo=True,
            verbose=False,
        )
    assert program
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # stack traces, with this machine's paths
    for block in ("observations", "actions"):
        model.metadata_props.add(key=block, value=json.dumps(getattr(architecture, block)))
    write_whole(path, model.SerializeToString())
