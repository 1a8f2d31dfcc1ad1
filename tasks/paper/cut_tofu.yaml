format_version: 2
description: cut_tofu with the MG-CD-MPM paper's joint actions and dense rewards, and a block that stays put.
duration: 4.0
scene:
  cell_size: 0.01
  table: {friction: 0.6}
  bodies:
    tofu:
      shape: {box: [0.06, 0.08, 0.04]}
      position: [0.5, 0]  # no z, so any shape rests on the table
      material: {preset: tofu}
  tools:
    knife:
      shape: {blade: {length: 0.16, height: 0.045, thickness: 0.002, bevel: 0.01}}
      edge: {model: cohesive}
      handle: [0.1, 0.018, 0.02]
      mass: 0.15
      friction: 0.2
  robot:
    holds: knife
    grip: {force: 70}
actions:
  arm: {func: stc_mpm_sim.terms.actions.JointTargets}
  hand: {func: stc_mpm_sim.terms.actions.GripperWidth}
observations:
  joint_positions: {func: stc_mpm_sim.terms.observations.joint_positions}
  joint_velocities: {func: stc_mpm_sim.terms.observations.joint_velocities}
  tool_pose: {func: stc_mpm_sim.terms.observations.tool_pose, params: {tool: knife}}
  coverage: {func: stc_mpm_sim.terms.cutting.Coverage, params: {body: tofu}}
rewards:
  reach: {func: stc_mpm_sim.terms.paper.reach, weight: 1.5, params: {body: tofu, tool: knife}}
  depth: {func: stc_mpm_sim.terms.paper.depth, weight: 1.0, params: {body: tofu, tool: knife}}
  vertical: {func: stc_mpm_sim.terms.paper.vertical, weight: 0.5, params: {tool: knife}}
  cut_quality: {func: stc_mpm_sim.terms.paper.CutQuality, weight: 15, params: {body: tofu, tool: knife}}
  split: {func: stc_mpm_sim.terms.paper.Split, weight: 60, params: {body: tofu}}
  track: {func: stc_mpm_sim.terms.paper.Tracking, weight: 0.5, params: {body: tofu, tool: knife}}
  velocity: {func: stc_mpm_sim.terms.paper.joint_speed, weight: -0.1}
  effort: {func: stc_mpm_sim.terms.paper.joint_speed, weight: -2.0e-4, params: {power: 2}}
  drop: {func: stc_mpm_sim.terms.paper.slip, weight: -2}
  board: {func: stc_mpm_sim.terms.rewards.rigid_impulse, weight: -0.2}  # not among the paper's
success: {func: stc_mpm_sim.terms.cutting.cut_in_two, params: {body: tofu}}
script: {func: stc_mpm_sim.terms.paper.JointStroke, params: {body: tofu}}
