format_version: 2
description: The MG-CD-MPM paper's damage-fidelity ablation, with a hidden tough inclusion on the target plane.
duration: 4.0
scene:
  cell_size: 0.01
  max_speed: 4  # twice the tip's top speed; nothing here can fall
  table: {friction: 0.6}
  bodies:
    tofu:
      shape: {box: [0.06, 0.08, 0.04]}
      position: [0.5, 0]  # no z, so any shape rests on the table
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
      shape: {blade: {length: 0.16, height: 0.045, thickness: 0.002, bevel: 0.01}}
      edge: {model: holding}  # so that only the phase field parts the block, as in the paper
      handle: [0.1, 0.018, 0.02]
      mass: 0.15
      friction: 0.2
  robot:
    holds: knife
    grip: {force: 300, pad_length: 0.05}  # in place of the paper's weld
actions:
  arm: {func: stc_mpm_sim.terms.actions.CartesianIncrements}
observations:
  joint_positions: {func: stc_mpm_sim.terms.observations.joint_positions}
  joint_velocities: {func: stc_mpm_sim.terms.observations.joint_velocities}
  tool_pose: {func: stc_mpm_sim.terms.observations.tool_pose, params: {tool: knife}}
  cut_target: {func: stc_mpm_sim.terms.observations.cut_target, params: {body: tofu}}
  coverage: {func: stc_mpm_sim.terms.cutting.Coverage, params: {body: tofu}}
  tool_offset: {func: stc_mpm_sim.terms.observations.tool_offset, params: {body: tofu, tool: knife}}
  command_offset: {func: stc_mpm_sim.terms.observations.command_offset, params: {body: tofu}}
  succeeded: {func: stc_mpm_sim.terms.observations.succeeded}
  wrench: {func: stc_mpm_sim.terms.observations.tool_wrench, params: {tool: knife}}
rewards:
  alignment: {func: stc_mpm_sim.terms.rewards.Alignment, weight: 20, params: {body: tofu, tool: knife}}
  progress: {func: stc_mpm_sim.terms.rewards.CutProgress, weight: 5, params: {body: tofu}}
  success: {func: stc_mpm_sim.terms.rewards.SuccessBonus, weight: 10}
  force: {func: stc_mpm_sim.terms.rewards.tool_impulse, weight: -0.2, params: {tool: knife}}
  board: {func: stc_mpm_sim.terms.rewards.rigid_impulse, weight: -0.2}
  body_travel: {func: stc_mpm_sim.terms.rewards.BodyTravel, weight: -50, params: {body: tofu}}
  time: {func: stc_mpm_sim.terms.rewards.elapsed, weight: -1}
  dropped: {func: stc_mpm_sim.terms.cutting.tool_dropped, weight: -5}  # more than the time that it saves
terminations:
  finished: {func: stc_mpm_sim.terms.cutting.cut_finished, params: {body: tofu, tool: knife}}
  dropped: {func: stc_mpm_sim.terms.cutting.tool_dropped}
events:
  inclusion: {func: stc_mpm_sim.terms.events.toughen_one_region, params: {body: tofu, factor: 10}}  # as potato
success: {func: stc_mpm_sim.terms.paper.Covered, params: {body: tofu}}
script: {func: stc_mpm_sim.terms.scripts.StraightCuts, params: {body: tofu, speed: 0.05}}
