format_version: 2
description: The MG-CD-MPM paper's damage-fidelity ablation, with a hidden tough inclusion on the target plane.
base: cut_tofu
replace: [events]
duration: 3.0
scene:
  bodies:
    tofu:
      material: &tofu {preset: tofu, damage: {model: phase_field}}
      regions:  # all of tofu; at each reset, one becomes the inclusion
        heel_top: {shape: {box: [0.02, 0.03, 0.02]}, position: [-0.02, 0, 0.01], material: *tofu}
        middle_top: {shape: {box: [0.02, 0.03, 0.02]}, position: [0, 0, 0.01], material: *tofu}
        tip_top: {shape: {box: [0.02, 0.03, 0.02]}, position: [0.02, 0, 0.01], material: *tofu}
        heel_bottom: {shape: {box: [0.02, 0.03, 0.02]}, position: [-0.02, 0, -0.01], material: *tofu}
        middle_bottom: {shape: {box: [0.02, 0.03, 0.02]}, position: [0, 0, -0.01], material: *tofu}
        tip_bottom: {shape: {box: [0.02, 0.03, 0.02]}, position: [0.02, 0, -0.01], material: *tofu}
  tools:
    knife:
      edge: {model: holding}  # so that only the phase field parts the block, as in the paper
  robot:
    grip: {force: 300, pad_length: 0.05}  # in place of the paper's weld
observations:
  wrench: {func: stc_mpm_sim.terms.observations.tool_wrench, params: {tool: knife}}
rewards:
  force: null  # the paper has none, and it would cost more to cut the inclusion than a success pays
events:
  inclusion:  # 25 to 200 times as tough, about the limit of what the script can cut
    func: stc_mpm_sim.terms.events.toughen_one_region
    params: {body: tofu, factor: 70, spread: 8}
success: {func: stc_mpm_sim.terms.paper.Covered}
