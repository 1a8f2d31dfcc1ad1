format_version: 1
description: An FR3 holds a knife by friction, and cuts a block of tofu in two.
duration: 0.1
control_period: 0.02
seed: 0
policy: scripted
scene:
  cell_size: 0.01
  particles_per_cell: 8
  grid_origin: null
  gravity:
  - 0.0
  - 0.0
  - -9.81
  table:
    friction: 0.6
  walls: {}
  plane_strain: false
  face_friction: 0.4
  mass_scale: 1.0
  rigid_step: 0.002
  cfl: 0.5
  max_speed: 4.0
  bodies:
    tofu:
      shape:
        box:
        - 0.02
        - 0.02
        - 0.02
        sphere: null
        cylinder: null
        mesh: null
        scale: 1.0
        blade: null
        spoon: null
        shovel: null
      position:
      - 0.5
      - 0.0
      orientation:
      - 0.0
      - 0.0
      - 0.0
      velocity:
      - 0.0
      - 0.0
      - 0.0
      fixed_below: null
      material:
        preset: tofu
        youngs_modulus: 200000.0
        poisson_ratio: 0.4
        density: 1000.0
        toughness: 20.0
        strength: 30000.0
        damage:
          model: none
          length: null
          residual_stiffness: null
          failure_threshold: null
          critical_strain: null
          rate_limit: 10.0
          zone_radius: null
          zone_depth: null
          policy: erode
          erosion_delay: null
          compressive_strength: null
          solver: multigrid
          patch: 5.0
          viscosity: 0.0
        law: neo_hookean
        yield_stress: null
        friction_angle: null
        consistency: null
        power: null
      regions: {}
      grips: {}
      cohort: null
      notch: null
  tools:
    knife:
      shape:
        box: null
        sphere: null
        cylinder: null
        mesh: null
        scale: 1.0
        blade:
          length: 0.16
          height: 0.045
          thickness: 0.002
          bevel: 0.01
        spoon: null
        shovel: null
      friction: 0.2
      edge:
        model: cohesive
        radius: 0.0
        points: null
        flat: false
        margin: 0.5
      position:
      - 0.0
      - 0.0
      - 0.0
      orientation:
      - 0.0
      - 0.0
      - 0.0
      path: []
      mass: 0.15
      velocity:
      - 0.0
      - 0.0
      - 0.0
      handle:
      - 0.1
      - 0.018
      - 0.02
  robot:
    holds: knife
    position:
    - 0.0
    - 0.0
    - 0.0
    home:
    - 0.0
    - 0.0044
    - 0.0
    - -2.7447
    - 0.0
    - 2.7491
    - 0.7854
    grip:
      force: 70.0
      friction: 2.0
      pad_length: 0.0175
      setback: 0.025
actions:
  arm:
    func: stc_mpm_sim.terms.actions.CartesianIncrements
    params: {}
observations:
  joint_positions:
    func: stc_mpm_sim.terms.observations.joint_positions
    params: {}
  joint_velocities:
    func: stc_mpm_sim.terms.observations.joint_velocities
    params: {}
  tool_pose:
    func: stc_mpm_sim.terms.observations.tool_pose
    params:
      tool: knife
  cut_target:
    func: stc_mpm_sim.terms.observations.cut_target
    params:
      body: tofu
  coverage:
    func: stc_mpm_sim.terms.cutting.Coverage
    params:
      body: tofu
  tool_offset:
    func: stc_mpm_sim.terms.observations.tool_offset
    params:
      body: tofu
      tool: knife
  command_offset:
    func: stc_mpm_sim.terms.observations.command_offset
    params:
      body: tofu
  succeeded:
    func: stc_mpm_sim.terms.observations.succeeded
    params: {}
rewards:
  alignment:
    func: stc_mpm_sim.terms.rewards.Alignment
    params:
      body: tofu
      tool: knife
    weight: 20.0
  progress:
    func: stc_mpm_sim.terms.rewards.CutProgress
    params:
      body: tofu
    weight: 5.0
  success:
    func: stc_mpm_sim.terms.rewards.SuccessBonus
    params: {}
    weight: 10.0
  force:
    func: stc_mpm_sim.terms.rewards.tool_impulse
    params:
      tool: knife
    weight: -0.2
  body_travel:
    func: stc_mpm_sim.terms.rewards.BodyTravel
    params:
      body: tofu
    weight: -50.0
  time:
    func: stc_mpm_sim.terms.rewards.elapsed
    params: {}
    weight: -1.0
  dropped:
    func: stc_mpm_sim.terms.cutting.tool_dropped
    params: {}
    weight: -5.0
terminations:
  finished:
    func: stc_mpm_sim.terms.cutting.cut_finished
    params:
      body: tofu
      tool: knife
  dropped:
    func: stc_mpm_sim.terms.cutting.tool_dropped
    params: {}
events:
  placement:
    func: stc_mpm_sim.terms.events.scatter_body
    params:
      body: tofu
      shift: 0.04
      yaw: 0.349
  toughness:
    func: stc_mpm_sim.terms.events.vary_toughness
    params:
      body: tofu
      factor: 3
success: null
script:
  func: stc_mpm_sim.terms.scripts.StraightCuts
  params:
    body: tofu
    speed: 0.05
