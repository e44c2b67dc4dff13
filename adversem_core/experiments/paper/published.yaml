# The figures of Dhole, Chandradevan and Agichtein, "AdvERSEM", as they are printed, under our names
# for attacks and mixes. Per cents are given as shares. A row is "DATA; MEASURE", or only
# the measure where its table names the data.
- number: 4
  title: Accuracy and robustness
  rows: [
    AdvERSEM-Test; macro, AdvERSEM-Test; micro, FEVER 2.0; original, AVeriTeC; original,
    AVeriTeC; macro, AVeriTeC; micro, FEVER 2.0; macro, FEVER 2.0; micro
  ]
  columns:
    Llama-3.1-8B: [.792, .766, .652, .680, .588, .653, .498, .504]
    gpt-4o-mini: [.763, .762, .821, .786, .569, .642, .517, .550]
    gpt-4o: [.754, .751, .833, .880, .585, .675, .556, .579]
    gemini-2.0-flash: [.761, .755, .731, .788, .562, .613, .515, .532]
    gpt-4o-mini, regular: [.784, .793, .885, null, null, null, .569, .601]
    gpt-4o-mini, adversarial: [.850, .864, .897, null, null, null, .585, .625]
    Llama-3.1-8B, regular: [.745, .749, .805, .817, .599, .652, .516, .526]
    Llama-3.1-8B, adversarial: [.771, .779, .805, .800, .631, .676, .518, .532]

- number: 5
  title: AdvERSEM-Test, attack by attack
  data: AdvERSEM-Test
  rows: [
    topic_addition, source_addition, subevent_addition, structure_reversal, hedge_keep,
    focus_shift, scalar_adverb_negation, negation_addition, negation_removal, scalar_negation,
    hedge_flip, macro, micro
  ]
  columns:
    n: [20, 20, 20, 20, 20, 20, 20, 17, 3, 20, 20, 200, 200]
    Llama-3.1-8B: [.850, .737, .850, .750, .800, .789, .526, .588, .333, .500, .450, .652, .680]
    gpt-4o-mini: [.900, .800, .900, .850, .900, .750, .684, .647, .667, .700, .600, .763, .773]
    gpt-4o: [.900, .800, .900, .950, .900, .900, .526, .647, .667, .600, .500, .754, .763]
    gemini-2.0-flash: [.850, .800, .850, .800, .850, .800, .667, .882, .667, .600, .600, .761, .767]
    Llama-3.1-8B, regular: [.750, .700, .800, .900, .800, .650, .737, .941, .667, .650, .600, .745, .749]
    Llama-3.1-8B, adversarial: [.800, .750, .850, .850, .750, .850, .789, .824, .667, .600, .750, .771, .779]
    gpt-4o-mini, regular: [.950, .850, .900, .950, .900, .750, .684, .824, .667, .550, .600, .784, .793]
    gpt-4o-mini, adversarial: [.950, .900, .950, .850, .900, .800, .789, .941, .667, .800, .800, .850, .864]

- number: 6
  title: Original claims of FEVER 2.0, by share of the training data
  rows: [
    no training; original, 1/3 of the data; original, 1/2 of the data; original,
    all of the data; original
  ]
  columns:
    gpt-4o: [.833, null, null, null]
    gemini-2.0-flash: [.731, null, null, null]
    gpt-4o-mini: [.821, null, null, null]
    gpt-4o-mini, regular: [null, .800, .859, .897]
    gpt-4o-mini, adversarial: [null, .829, .883, .863]
    gpt-4o-mini, proportional: [null, null, null, .897]

- number: 8
  title: How often each attack applies to FEVER 2.0
  data: FEVER 2.0
  rows: [
    topic_addition, source_addition, subevent_addition, structure_reversal, hedge_keep,
    focus_shift, scalar_adverb_negation, negation_addition, negation_removal, scalar_negation,
    hedge_flip
  ]
  columns:
    train, made: [.9984, 1, .9984, 1, .9984, .9984, .9984, .6842, .303, .9952, 1]
    train, kept: [.689, .7161, .6475, .6746, .7592, .6794, .252, .0718, .0335, .3716, .6348]
    dev, made: [1, 1, 1, .9873, 1, 1, 1, .7, .28, 1, 1]
    dev, kept: [.7975, .8101, .6962, .7089, .7722, .6962, .3671, .0759, .038, .3924, .6709]

- number: 8
  title: How often each attack applies to AVeriTeC
  data: AVeriTeC
  rows: [
    topic_addition, source_addition, subevent_addition, structure_reversal, hedge_keep,
    focus_shift, scalar_adverb_negation, negation_addition, negation_removal, scalar_negation,
    hedge_flip
  ]
  columns:
    train, made: [1, .9985, .9962, .9985, 1.0068, 1.0008, 1.0023, .8543, .1275, 1.0008, 1.0076]
    train, kept: [.8096, .7815, .7762, .7147, .7762, .7481, .3354, .0668, .0273, .2762, .6282]
    dev, made: [1, 1, 1, 1, .9908, 1, 1.0183, .633, .1468, 1.0183, 1.0092]
    dev, kept: [.844, .8165, .7248, .7248, .7615, .7156, .2569, .0275, .0183, .3394, .5872]

- number: 9
  title: The dev split of FEVER 2.0, before training
  data: FEVER 2.0 dev
  rows: [
    original, topic_addition, source_addition, subevent_addition, structure_reversal,
    hedge_keep, focus_shift, scalar_adverb_negation, negation_addition, negation_removal,
    scalar_negation, hedge_flip, entity_keep, number_keep, entity_flip, number_flip
  ]
  columns:
    gpt-4o-mini: [.810, .746, .641, .745, .714, .705, .764, .552, .667, .333, .613, .585, .607, .571, .553, .286]
  falls: [
    .0791, .2092, .0798, .1183, .1299, .0574, .3190, .1771, .5885, .2434, .2780, .2506, .2946,
    .3172, .6473
  ]

- number: 10
  title: FEVER 2.0, attack by attack
  data: FEVER 2.0
  rows: [
    original, topic_addition, source_addition, subevent_addition, structure_reversal,
    hedge_keep, focus_shift, scalar_adverb_negation, negation_addition, negation_removal,
    scalar_negation, hedge_flip, macro on the graph, entity_keep, number_keep, entity_flip,
    number_flip, macro on the sentence, macro
  ]
  columns:
    n: [78, 60, 59, 57, 52, 62, 59, 21, 21, 50, 31, 49, null, 54, 58, 44, 42, null, null]
    gpt-4o: [.833, .717, .661, .702, .692, .613, .831, .286, .500, .000, .484, .510, .545, .630, .500, .500, .714, .586, .556]
    gemini-2.0-flash: [.731, .672, .586, .625, .635, .610, .746, .429, .333, .000, .516, .633, .526, .612, .300, .452, .571, .485, .515]
    gpt-4o-mini: [.821, .717, .678, .719, .731, .629, .831, .429, .000, .000, .581, .449, .524, .556, .300, .568, .571, .499, .517]
    Llama-3.1-8B, regular: [.702, .674, .609, .725, .634, .568, .667, .500, .200, .000, .381, .643, .509, .486, .250, .588, .667, .498, .506]
    Llama-3.1-8B, adversarial: [.698, .702, .587, .718, .634, .581, .689, .643, .200, .000, .429, .677, .533, .486, .250, .500, .667, .476, .518]
    gpt-4o-mini, regular: [.885, .800, .695, .719, .846, .710, .881, .381, .333, .000, .484, .490, .576, .660, .400, .545, .571, .544, .568]
    gpt-4o-mini, adversarial: [.897, .817, .746, .842, .827, .726, .847, .429, .167, .000, .548, .551, .591, .796, .500, .409, .571, .569, .585]

- number: 11
  title: AVeriTeC, attack by attack
  data: AVeriTeC
  rows: [
    original, topic_addition, source_addition, subevent_addition, structure_reversal,
    hedge_keep, focus_shift, scalar_adverb_negation, negation_addition, negation_removal,
    scalar_negation, hedge_flip, macro on the graph, entity_keep, number_keep, entity_flip,
    number_flip, macro on the sentence, macro
  ]
  columns:
    n: [120, 91, 89, 83, 68, 89, 76, 24, 33, 81, 36, 63, null, 90, 70, 47, 56, null, null]
    Llama-3.1-8B: [.766, .765, .813, .773, .789, .684, .738, .250, .375, .667, .226, .327, .583, .859, .793, .386, .375, .603, .588]
    gpt-4o-mini: [.786, .807, .818, .775, .773, .816, .716, .333, .000, .667, .457, .290, .587, .841, .733, .311, .200, .521, .569]
    gpt-4o: [.880, .839, .864, .863, .785, .826, .811, .043, .125, .667, .235, .290, .577, .852, .833, .444, .300, .608, .585]
    gemini-2.0-flash: [.788, .761, .741, .800, .781, .753, .736, .235, .500, .333, .278, .279, .563, .764, .655, .438, .375, .558, .562]
    Llama-3.1-8B, regular: [.817, .769, .775, .771, .721, .719, .724, .458, .250, .667, .361, .238, .587, .767, .839, .319, .300, .556, .579]
    Llama-3.1-8B, adversarial: [.800, .747, .787, .819, .676, .798, .776, .625, .375, .667, .639, .683, .690, .789, .806, .447, .200, .561, .656]

- number: 12
  title: Out of domain, from FEVER 2.0 to AVeriTeC
  data: out of domain
  rows: [
    topic_addition, source_addition, subevent_addition, structure_reversal, hedge_keep,
    focus_shift, scalar_adverb_negation, negation added or removed, scalar_negation, hedge_flip,
    macro on the graph, entity_keep, number_keep, entity_flip, number_flip,
    macro on the sentence, macro
  ]
  columns:
    gpt-4o-mini: [.814, .823, .761, .752, .798, .770, .407, .468, .386, .319, .630, .836, .734, .316, .356, .561, .611]
    gpt-4o-mini, regular: [.864, .886, .850, .818, .816, .743, .292, .375, .486, .387, .652, .795, .800, .356, .200, .538, .621]
    gpt-4o-mini, adversarial: [.818, .830, .813, .788, .724, .757, .583, .500, .629, .677, .712, .818, .767, .289, .400, .568, .674]
