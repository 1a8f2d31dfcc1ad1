format_version: 1
description: A test rig presses a blade into a clamped block of tofu at 50 mm/s. No
  robot.
duration: 0.8
control_period: 0.02
seed: 0
policy: scripted
scene:
  cell_size: 0.01
  particles_per_cell: 8
  gravity:
  - 0.0
  - 0.0
  - -9.81
  table:
    friction: 0.6
  face_friction: 0.4
  mass_scale: 1.0
  rigid_step: 0.002
  cfl: 0.5
  max_speed: null
  bodies:
    sample:
      shape:
        box:
        - 0.02
        - 0.02
        - 0.04
        sphere: null
        cylinder: null
        mesh: null
        scale: 1.0
        blade: null
      position:
      - 0.0
      - 0.0
      orientation:
      - 0.0
      - 0.0
      - 0.0
      velocity:
      - 0.0
      - 0.0
      - 0.0
      fixed_below: 0.0
      material:
        preset: tofu
        youngs_modulus: 200000.0
        poisson_ratio: 0.4
        density: 1000.0
        toughness: 30.0
        strength: 30000.0
        damage:
          model: none
      regions: {}
      grips: {}
  tools:
    knife:
      shape:
        box: null
        sphere: null
        cylinder: null
        mesh: null
        scale: 1.0
        blade:
          length: 0.2
          height: 0.045
          thickness: 0.002
          bevel: 0.01
      friction: 0.2
      edge:
        model: cohesive
        radius: 0.0
        points: null
      position:
      - 0.0
      - 0.0
      - 0.0
      orientation:
      - 0.0
      - 0.0
      - 0.0
      path:
      - time: 0.0
        position:
        - 0.0
        - 0.0
        - 0.045
        orientation: null
      - time: 0.8
        position:
        - 0.0
        - 0.0
        - 0.005
        orientation: null
      mass: null
      velocity:
      - 0.0
      - 0.0
      - 0.0
      handle: null
  robot: null
actions: {}
observations:
  wrench:
    func: stc_mpm_sim.terms.observations.tool_wrench
    params:
      tool: knife
rewards: {}
terminations: {}
events: {}
success: null
script: null
