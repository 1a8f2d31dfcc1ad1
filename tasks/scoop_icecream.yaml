format_version: 2
description: An FR3 holds a spoon by friction, carves a lump out of a block of ice cream, and lifts it.
duration: 5.0
scene:
  cell_size: 0.006
  mass_scale: 7  # a third of the substeps, for 3% more force; auto would leave what flows unscaled
  max_speed: 3  # a cell in a rigid step
  table: {friction: 0.6}
  bodies:
    ice_cream:
      shape: {box: [0.096, 0.084, 0.036]}
      position: [0.55, 0]
      fixed_below: 0.0  # frozen to its tray
      material: {preset: ice_cream}
  tools:
    spoon:
      shape: {spoon: {radius: 0.025, depth: 0.02, thickness: 0.002}}
      handle: [0.12, 0.014, 0.01]
      mass: 0.1
      friction: 0.2
  robot:
    holds: spoon
    home: [0.0, 0.6939, 0.0, -1.5131, 0.0, 1.007, 0.7854]  # the bowl tipped forward, 10 cm above (0.51, 0)
    grip: {force: 70, setback: 0.09}
actions:
  arm: {func: stc_mpm_sim.terms.landing.GuardedIncrements}
observations:
  joint_positions: {func: stc_mpm_sim.terms.observations.joint_positions}
  joint_velocities: {func: stc_mpm_sim.terms.observations.joint_velocities}
  tool_pose: {func: stc_mpm_sim.terms.observations.tool_pose, params: {tool: spoon}}
  body_pose: {func: stc_mpm_sim.terms.observations.cut_target, params: {body: ice_cream}}
  bowl: {func: stc_mpm_sim.terms.scooping.bowl_mass, params: {body: ice_cream, tool: spoon}}
  tool_offset: {func: stc_mpm_sim.terms.observations.tool_offset, params: {body: ice_cream, tool: spoon}}
  command_offset: {func: stc_mpm_sim.terms.observations.command_offset, params: {body: ice_cream}}
  succeeded: {func: stc_mpm_sim.terms.observations.succeeded}
rewards:
  fill:  # up to twice what success needs, or a policy would thin its lump until some episodes fall short
    func: stc_mpm_sim.terms.scooping.BowlFill
    weight: 4
    params: {body: ice_cream, tool: spoon, mass: 0.03}
  success: {func: stc_mpm_sim.terms.rewards.SuccessBonus, weight: 10}
  force: {func: stc_mpm_sim.terms.rewards.tool_impulse, weight: -0.2, params: {tool: spoon}}
  board: {func: stc_mpm_sim.terms.rewards.rigid_impulse, weight: -0.2}
  time: {func: stc_mpm_sim.terms.rewards.elapsed, weight: -1}
  dropped: {func: stc_mpm_sim.terms.cutting.tool_dropped, weight: -5}  # no less than the time that it saves
terminations:
  finished: {func: stc_mpm_sim.terms.scooping.scoop_finished, params: {tool: spoon}}
  dropped: {func: stc_mpm_sim.terms.cutting.tool_dropped}
events:
  placement: {func: stc_mpm_sim.terms.events.scatter_body, params: {body: ice_cream, shift: 0.015, yaw: 0.15}}
success: {func: stc_mpm_sim.terms.scooping.scooped, params: {body: ice_cream, tool: spoon, mass: 0.015}}
script:
  func: stc_mpm_sim.terms.waypoints.FollowWaypoints
  params:
    body: ice_cream
    waypoints:  # of the middle of the bowl's sphere
      - {position: [-0.04, 0, 0.062], orientation: [0, 1.2, 0]}
      - {position: [-0.025, 0, 0.038], speed: 0.08}
      - {position: [0.005, 0, 0.038], speed: 0.08}
      - {position: [0.02, 0, 0.05], orientation: [0, 0.4, 0], speed: 0.08}
      - {position: [0.02, 0, 0.09], orientation: [0, 0, 0]}
