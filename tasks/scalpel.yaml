format_version: 2
description: The STC-MPM paper's scalpel slides 0.8 mm into a 4 mm cube of soft tissue, and withdraws. No robot.
duration: 1.05
control_period: 0.004  # the paper samples its force every 3.8 ms
scene:
  # The paper's resolution is the override 'scene={cell_size: 0.0001, particles_per_cell: 27}'.
  cell_size: 0.0002
  particles_per_cell: 8
  grid_origin: [0, 0, 0]
  mass_scale: 1000
  max_speed: 0.05
  gravity: [0, 0, 0]
  table: null
  bodies:
    tissue:
      shape: {box: [0.004, 0.004, 0.004]}
      fixed_below: 0.0003
      material:
        preset: tissue
        damage:
          model: strain
          critical_strain: 0.22
          rate_limit: 10
          length: 0.0001
          zone_radius: 0.0003
          zone_depth: 0.00025
          policy: erode
      cohort:  # a strip of the top along the blade: 6,720 particles at the paper's resolution
        shape: {box: [0.004, 0.00186667, 0.00006667]}
        position: [0, 0, 0.002]
  tools:
    scalpel:
      shape: {blade: {length: 0.01, height: 0.008, thickness: 0.0008, bevel: 0.003}}
      edge: {model: resolved, radius: 0.0001, flat: false, margin: 0.5}
      friction: 0.18
      path:  # down at 2 mm/s while sliding at 4 mm/s, a pause, and out
        - {time: 0.0, position: [-0.0012, 0, 0.0044]}
        - {time: 0.6, position: [0.0012, 0, 0.0032]}
        - {time: 0.8, position: [0.0012, 0, 0.0032]}
        - {time: 1.0, position: [0.0012, 0, 0.0044]}
observations:
  wrench: {func: stc_mpm_sim.terms.observations.tool_wrench, params: {tool: scalpel}}
