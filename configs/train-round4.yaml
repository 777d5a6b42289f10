# The fourth round of the shipped model: more people, waist-up crops, and a teacher of attributes.
data: data
out: runs/round4
start: runs/round3/model.safetensors
notice: >-
  Trained on Market-1501, CUHK03 and PETA, which allow research use only.
  Commercial users train a model on their own data, or bring one.

architecture:
  backbone: resnet18.a1_in1k
  last_stage: 3          # without layer4, which holds three quarters of the weights
  extra_blocks: 2
  widen_to: 640
  input_hw: [160, 80]

validation:              # cameras that no stage trains on
  - {name: 3DPeS, layout: peta, folders: [PETA/3DPeS]}

stage1:
  steps: 1000
  small_share: 1
  decay_share: 0.3125    # the fifth round finishes the decay
  warmup_steps: 40
  checkpoint_steps: 200
  optimiser: muon
  learning_rate: 0.0008
  freeze: [conv1, bn1, layer1]
  mix_styles: [act1, layer1]
  weight_decay: 0.15
  stripe_weight: 0.7
  attribute_weight: 6
  balance: 0.5
  dropout: 0.15
  colour: 1.1
  waist_up: 0.14
  degraded: 0.2
  sets:
    - &market {name: Market-1501, layout: market, folders: [Market-1501-v15.09.15/bounding_box_train], people_per_batch: 8, crops_per_person: 3, teacher_crops: 1}
    - &cuhk03
      name: CUHK03
      layout: market
      folders: [cuhk03-np/detected/bounding_box_train, cuhk03-np/detected/bounding_box_test, cuhk03-np/detected/query]
      shared_ids: true
      people_per_batch: 12
      crops_per_person: 3
      teacher_crops: 1
    - {<<: *market, recoloured: true, people_per_batch: 5, crops_per_person: 2, teacher_crops: 0}
    - &paired {name: PETA i-LID and SARC3D, layout: peta, folders: [PETA/i-LID, PETA/SARC3D], people_per_batch: 2, crops_per_person: 2, teacher_crops: 2}
    # Each of these pictures stands alone, so it is a person of its own, seen through two augmentations.
    - &cuhk {name: PETA CUHK, layout: peta, folders: [PETA/CUHK], trim: 0.13, people_per_batch: 8, crops_per_person: 2, teacher_crops: 1, teacher_people: 0.2}
    - &mit {name: PETA MIT, layout: peta, folders: [PETA/MIT], trim: 0.17, people_per_batch: 3, crops_per_person: 2, teacher_crops: 1}
