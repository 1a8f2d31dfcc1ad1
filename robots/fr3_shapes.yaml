# What the FR3 looks like: primitives in each link's frame, in metres. They are for pictures; nothing collides with them.
# cylinder: two end points and a radius. capsule: the same, with round ends. sphere: a centre and a radius.
# box: a centre and full sizes.
colors:
  white: [0.93, 0.93, 0.92]
  grey: [0.55, 0.56, 0.58]
  dark: [0.13, 0.13, 0.14]
links:
  fr3_link0:
    - {cylinder: [0, 0, 0, 0, 0, 0.012, 0.084], color: dark}
    - {box: [-0.075, 0, 0.006, 0.15, 0.138, 0.012], color: dark}
    - {cylinder: [0, 0, 0.012, 0, 0, 0.075, 0.074], color: white}
    - {box: [-0.072, 0, 0.0435, 0.144, 0.124, 0.063], color: white}
    - {sphere: [0, 0, 0.075, 0.074], color: white}
    - {cylinder: [0, 0, 0.075, 0, 0, 0.136, 0.057], color: white}
    - {cylinder: [0, 0, 0.136, 0, 0, 0.146, 0.0555], color: dark}
  fr3_link1:
    - {cylinder: [0, 0, -0.187, 0, 0, -0.13, 0.056], color: white}
    - {capsule: [0, 0, -0.13, 0, -0.068, 0, 0.056], color: white}
    - {cylinder: [0, -0.004, 0, 0, -0.068, 0, 0.056], color: white}
    - {cylinder: [0, -0.004, 0, 0, 0.004, 0, 0.0545], color: dark}
    - {cylinder: [0, -0.11, 0, 0, -0.125, 0, 0.026], color: grey}
  fr3_link2:
    - {cylinder: [0, 0, 0.004, 0, 0, 0.068, 0.056], color: white}
    - {cylinder: [0, 0, 0.11, 0, 0, 0.125, 0.026], color: grey}
    - {capsule: [0, 0, 0.068, 0, -0.13, 0, 0.056], color: white}
    - {cylinder: [0, -0.13, 0, 0, -0.19, 0, 0.056], color: white}
    - {cylinder: [0, -0.19, 0, 0, -0.199, 0, 0.0545], color: dark}
  fr3_link3:
    - {cylinder: [0, 0, -0.117, 0, 0, -0.075, 0.055], color: white}
    - {capsule: [0, 0, -0.075, 0.0825, 0.056, 0, 0.055], color: white}
    - {cylinder: [0.0825, 0.004, 0, 0.0825, 0.056, 0, 0.055], color: white}
    - {cylinder: [0.0825, -0.004, 0, 0.0825, 0.004, 0, 0.0535], color: dark}
    - {cylinder: [0.0825, 0.1, 0, 0.0825, 0.112, 0, 0.025], color: grey}
  fr3_link4:
    - {cylinder: [0, 0, 0.004, 0, 0, 0.056, 0.055], color: white}
    - {cylinder: [0, 0, 0.1, 0, 0, 0.112, 0.025], color: grey}
    - {capsule: [0, 0, 0.056, -0.0825, 0.078, 0, 0.055], color: white}
    - {cylinder: [-0.0825, 0.078, 0, -0.0825, 0.12, 0, 0.055], color: white}
    - {cylinder: [-0.0825, 0.12, 0, -0.0825, 0.129, 0, 0.0535], color: dark}
  fr3_link5:
    - {cylinder: [0, 0, -0.255, 0, 0, -0.205, 0.054], color: white}
    - {sphere: [0, 0, -0.205, 0.054], color: white}
    - {capsule: [0, 0.012, -0.2, 0, 0.076, -0.11, 0.038], color: white}
    - {capsule: [0, 0.076, -0.11, 0, 0.082, 0, 0.038], color: white}
    - {cylinder: [0, 0.044, 0, 0, 0.078, 0, 0.046], color: white}
    - {sphere: [0, 0.078, 0, 0.046], color: white}
    - {cylinder: [0, 0.036, 0, 0, 0.044, 0, 0.0445], color: dark}
    - {cylinder: [0, 0.11, 0, 0, 0.125, 0, 0.021], color: grey}
  fr3_link6:
    - {cylinder: [0, 0, -0.036, 0, 0, 0, 0.046], color: white}
    - {capsule: [0, 0, 0, 0.088, 0.03, 0, 0.044], color: white}
    - {cylinder: [0.088, 0.03, 0, 0.088, -0.048, 0, 0.044], color: white}
    - {cylinder: [0.088, -0.048, 0, 0.088, -0.056, 0, 0.0425], color: dark}
  fr3_link7:
    - {cylinder: [0, 0, 0.056, 0, 0, 0.094, 0.044], color: white}
    - {capsule: [0.02, 0.02, 0.078, 0.052, 0.052, 0.078, 0.016], color: white}
    - {cylinder: [0.046, 0.046, 0.058, 0.046, 0.046, 0.07, 0.013], color: dark}
    - {cylinder: [0, 0, 0.094, 0, 0, 0.107, 0.0315], color: grey}
  fr3_hand:
    - {cylinder: [0, 0, 0, 0, 0, 0.012, 0.0305], color: white}
    - {box: [0, 0, 0.032, 0.052, 0.15, 0.052], color: white}
    - {cylinder: [0, -0.075, 0.006, 0, -0.075, 0.058, 0.026], color: white}
    - {cylinder: [0, 0.075, 0.006, 0, 0.075, 0.058, 0.026], color: white}
    - {box: [0, 0, 0.061, 0.034, 0.17, 0.006], color: dark}
  fr3_leftfinger: &finger
    - {box: [0, 0.015, 0.011, 0.021, 0.022, 0.016], color: grey}
    - {box: [0, 0.014, 0.035, 0.019, 0.012, 0.036], color: grey}
    - {box: [0, 0.0042, 0.045, 0.0175, 0.0084, 0.0185], color: dark}
  # Its frame is the left one's turned half a turn about z.
  fr3_rightfinger: *finger
