base: cut_tofu
description: One FR3 holds a bar of tofu by its end, and another cuts it in two.
duration: 6
replace: [script]
scene:
  bodies:
    tofu: {shape: {box: [0.04, 0.24, 0.03]}}
  robot: null
  robots:
    cutter: {holds: knife}
    holder:
      holds: null
      position: [0.5, 0.7, 0]
      orientation: [0, 0, -1.5708]
      grip: {force: 3}
      start: {position: [0.5, 0.16, 0.08], orientation: [0, -0.8, -1.5708]}  # leaning away from the other hand
  sensors:
    cutter_wrist: {force_torque: {robot: cutter}}
    holder_wrist: {force_torque: {robot: holder}}
actions:
  holder: {func: stc_mpm_sim.terms.actions.CartesianIncrements, params: {robot: holder}}
  fingers: {func: stc_mpm_sim.terms.actions.GripperWidth, params: {robot: holder}}
script:
  func: stc_mpm_sim.terms.scripts.Together
  params:
    scripts:
      hold:
        func: stc_mpm_sim.terms.waypoints.FollowWaypoints
        params:
          robot: holder
          body: tofu
          waypoints:
            - {position: [0, 0.14, 0.055], orientation: [0, -0.8, -1.5708], width: 0.06, wait: 0.2}
            - {position: [0, 0.107, 0.018], speed: 0.1, wait: 0.3}
            - {position: [0, 0.107, 0.018], width: 0.03}
      cut: {func: stc_mpm_sim.terms.scripts.StraightCuts, params: {body: tofu}, start: 1.8}
