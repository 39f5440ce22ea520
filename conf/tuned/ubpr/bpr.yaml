# For data without a preset of its own. The default damping was chosen on a million pairs, and is
# added to the Hessian of the mean loss, so it must fall as the data grows.
ubpr: {damping_pairs: 1000000}
