# GRAND's: the mean of L over several noisy passes + consistency * how far they are from agreeing.
name: grand
samples: 4
terms:
  grand:
    _target_: gnnsna.losses.augmentation.RandomAugmentation
    weight: 1.0
    consistency: 1.0
    samples: ${loss.samples}
    temperature: ${loss.temperature}
