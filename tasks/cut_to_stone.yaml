format_version: 2
description: An FR3 cuts into a held fruit until it feels the stone, which has a hidden size, and stops there.
duration: 1.0
scene:
  cell_size: 0.01
  mass_scale: auto
  max_speed: 2.5  # over the tip's top speed
  binning_period: 0.004
  table: {friction: 0.6}
  bodies:
    fruit:
      shape: {sphere: 0.03}
      position: [0.5, 0]
      fixed_below: 0.01  # in a cup
      # All guesses, for a peach. A stone at its true stiffness would only cost substeps, since the flesh gives under it.
      material: {youngs_modulus: 2.0e5, poisson_ratio: 0.35, density: 1000, toughness: 100, strength: 1.0e6}
      regions:
        stone:
          shape: {sphere: 0.016}
          material: {youngs_modulus: 8.0e5, poisson_ratio: 0.35, density: 1000, toughness: 20000, strength: 1.0e7}
  vary:
    scene.bodies.fruit.regions.stone.shape.sphere: [0.008, 0.024]
  sensors:
    wrist: {force_torque: {noise: [0.1, 0.005]}}
  tools:
    knife:
      shape: {blade: {length: 0.16, height: 0.06, thickness: 0.0015, bevel: 0.015}}
      edge: {model: cohesive}
      handle: [0.1, 0.018, 0.012]
      mass: 0.15
      friction: 0.2
  robot:
    holds: knife
    gripper: null
    mount: {position: [0, 0, 0.1], orientation: [3.1416, 0, 0]}
    start: {position: [0.5, 0, 0.062], orientation: [0, 0, 0]}
actions:
  arm: {func: stc_mpm_sim.terms.landing.GuardedIncrements, params: {max_speed: 0.1, max_spin: 0.2}}
observations:
  tool_offset:
    func: stc_mpm_sim.terms.observations.tool_offset
    params: &cut {body: &body "${stc.first:scene.bodies}", tool: knife}
  command_lead: {func: stc_mpm_sim.terms.observations.command_lead}
  wrist: {func: stc_mpm_sim.terms.observations.sensor, params: {sensor: wrist}}
rewards:
  alignment: {func: stc_mpm_sim.terms.rewards.Alignment, weight: 100, params: *cut}
  nearness:
    func: stc_mpm_sim.terms.stopping.NearAim
    weight: 200
    params: &aim {<<: *cut, region: stone, depth: 0.001}  # an edge that rests on the stone pushes it down that far
  success: {func: stc_mpm_sim.terms.rewards.SuccessBonus, weight: 5}
  board: {func: stc_mpm_sim.terms.rewards.rigid_impulse, weight: -0.2}
terminations:
  overshot: {func: stc_mpm_sim.terms.stopping.Overshot, params: *aim}
events:
  toughness: {func: stc_mpm_sim.terms.events.vary_toughness, params: {body: *body, factor: 3}}
success: {func: stc_mpm_sim.terms.stopping.Stopped, params: *aim}
script: {func: stc_mpm_sim.terms.stopping.CutAndStop, params: *aim}
